from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from gdcli.parallel import ThreadPool


@pytest.fixture
def executor():
    with ThreadPoolExecutor(1) as executor:
        yield executor


def test_threads_share_the_items_and_results_keep_their_order(executor):
    both = Barrier(2, timeout=30)

    def square(number):
        both.wait()
        return number**2

    assert ThreadPool(executor, 2).map(square, range(6)) == [0, 1, 4, 9, 16, 25]


def test_after_an_interruption_no_other_item_is_started(executor):
    started, gate = [], Barrier(2, timeout=30)
    executor.submit(gate.wait)  # holds the other thread back until this one has failed

    def interrupt(number):
        started.append(number)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ThreadPool(executor, 2).map(interrupt, range(6))
    gate.wait()
    executor.shutdown()
    assert started == [0]
