"""Reading the table that a command was given."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from oddsmith.data.columns import Kind
from oddsmith.readers.tables import ReadOptions, read_file


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags that say how a file is written. They arrive as one argument, `reading`."""

    @functools.wraps(command)
    def with_reading(**arguments: Any) -> None:
        command(reading=ReadOptions(), **arguments)

    return with_reading


def read_input(
    path: Path, reading: ReadOptions, kinds: Mapping[str, Kind] | None = None
) -> pl.DataFrame:
    """Columns named in `kinds` are read as that kind, and the others are inferred."""
    return read_file(path, reading, kinds or {})
