"""`read_table`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from oddsmith.data.columns import Kind
from oddsmith.files import PathLike


@dataclass(frozen=True)
class ReadOptions:
    """What the user has said of how a file is written."""


def read_table(path: PathLike) -> pl.DataFrame:
    """Read a CSV or Parquet file."""
    return read_file(Path(path), ReadOptions(), {})


def read_file(path: Path, options: ReadOptions, kinds: Mapping[str, Kind]) -> pl.DataFrame:
    if path.suffix == ".parquet":
        return pl.read_parquet(path)
    return pl.read_csv(path, infer_schema_length=None)
