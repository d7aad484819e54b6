"""What every source hands over: some rows of a table, column by column."""

from typing import NamedTuple

import pyarrow as pa

from gdcli.data.columns import Integers


class Batch(NamedTuple):
    columns: list[pa.Array]  # untouched strings
    lines: Integers  # where each row starts in the file
    comments: int = 0  # lines among the rows that were passed over
