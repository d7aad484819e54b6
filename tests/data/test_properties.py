import gzip
import random
from datetime import UTC, datetime

import pytest

from tests.support import read

WORDS = ["red", "dark blue", 'a "b"', "x;y", "p,q", "line\nbreak", "é", "u|v"]


def random_table(rng):
    rows = rng.randint(4, 30)

    def column(make):
        return [make() if row < 3 or rng.random() > 0.15 else None for row in range(rows)]

    makers = [
        lambda: rng.randint(-50, 999),
        lambda: rng.randint(-(10**6), 10**6) + rng.choice([0.5, 0.25]),
        lambda: rng.choice(WORDS),
    ]
    table = {f"col {n}": column(rng.choice(makers)) for n in range(rng.randint(1, 4))}
    return {"size": column(makers[0]), **table, "label": [rng.choice("ab") for _ in range(rows)]}


def in_a_random_dialect(rng, table):
    delimiter, ending = rng.choice(",;\t| "), rng.choice(["\n", "\r\n", "\r"])
    marks, grouped, quote_all = rng.choice([".,", ",."]), rng.random() < 0.3, rng.random() < 0.2
    missing = rng.choice(["NA", "?", "null", *[""] * (delimiter != " ")])
    gap = delimiter + " " * (rng.random() < 0.3)
    tail = delimiter * (rng.random() < 0.2)

    def spell(cell):
        if isinstance(cell, float):
            cell = f"{cell:{',' * grouped}}".translate(str.maketrans(".,", marks))
        text = missing if cell is None else str(cell)
        plain = not quote_all and not {*text} & {delimiter, '"', "\n"}
        return text if plain else '"' + text.replace('"', '""') + '"'

    lines = [
        gap.join(map(spell, row)) + tail for row in [table, *zip(*table.values(), strict=True)]
    ]
    if rng.random() < 0.3:
        lines.insert(rng.randrange(len(lines)), "")
    start = rng.choice(["", "", "\ufeff", f"Report{ending}", f"# exported{ending}"])
    data = (start + ending.join(lines) + rng.choice(["", ending, ending * 3])).encode()
    return gzip.compress(data, mtime=0) if rng.random() < 0.1 else data


@pytest.mark.parametrize("seed", range(4))
def test_random_tables_in_random_dialects_come_back(write, seed):
    rng = random.Random(seed)
    for _ in range(100):
        table = random_table(rng)
        data = in_a_random_dialect(rng, table)
        assert read(write(data)) == table, data


def test_cells_of_many_shapes_keep_their_own_digits(write):
    rng = random.Random(0)
    prices = [round(rng.uniform(-1, 1) * 10 ** rng.randint(0, 9), 2) for _ in range(2000)]
    moments = [60 * rng.randrange(30_000_000) for _ in prices]
    euros = ["€{:,.2f}", "€ {:.2f}", "{:,} €", "{:+.2f}€"]
    dates = ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H.%M", "%a, %d %B %Y %I:%M %p", "%b %d, %y %H:%M"]
    rows = (
        f"{rng.choice(euros).format(price)};{datetime.fromtimestamp(at, UTC):{rng.choice(dates)}}"
        for price, at in zip(prices, moments, strict=True)
    )
    assert read(write("\n".join(["price;at", *rows]))) == {"price": prices, "at": moments}


def test_chunk_borders_change_nothing(write, in_blocks_of):
    in_blocks_of(40, head=400)
    rng = random.Random(9)
    for _ in range(60):
        table = random_table(rng)
        data = in_a_random_dialect(rng, table)
        assert read(write(data)) == table, data


@pytest.mark.parametrize("seed", range(4))
def test_damaged_bytes_give_a_result_or_a_message(gdcli, write, seed):
    rng = random.Random(seed)
    for _ in range(100):
        data = bytearray(in_a_random_dialect(rng, random_table(rng)))
        for _ in range(rng.randint(1, 6)):
            place = rng.randrange(len(data) + 1)
            junk = rng.choice([b'"', b"\n", b",", b"\0", b"\xff", b"#", b"\r", b"-", b"1e999", b""])
            data[place : place + rng.choice([0, 1, 5, 500])] = junk
        result = gdcli("boost", write(bytes(data)), "--rounds", 2, exits=(0, 1, 3))
        assert "Result:" in result.stdout or "Error: table.csv" in result.stderr
