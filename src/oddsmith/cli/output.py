"""Writing a table of results."""

import sys
from pathlib import Path

import polars as pl

from oddsmith.files import replacing


def write_table(table: pl.DataFrame, path: Path | None) -> None:
    """To a file, whole or not at all, or as CSV to standard output."""
    if path is None:
        sys.stdout.write(table.write_csv())
        return
    with replacing(path) as draft:
        table.write_parquet(draft) if path.suffix == ".parquet" else table.write_csv(draft)
