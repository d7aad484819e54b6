import pytest

from gdcli.data.sources import chunks as text_input
from gdcli.data.sources import delimited


@pytest.fixture
def in_blocks_of(monkeypatch):
    """Read text in chunks of so many bytes, with the layout found from the first `head`."""

    def in_blocks_of(size, head=60):
        monkeypatch.setattr(text_input, "PIECE", 5)
        monkeypatch.setattr(text_input, "HEAD_SIZE", head)
        monkeypatch.setattr(delimited, "chunk_size", lambda *_: size)

    return in_blocks_of
