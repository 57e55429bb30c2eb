"""Tables larger than memory: settle the column types in one pass, then read typed batches.

The batches, put together, equal what `read_file` gives. CSV, Parquet and JSON Lines are read in
parts; a workbook or an ARFF file is one batch.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from oddsmith import progress
from oddsmith.data.columns import Kind
from oddsmith.readers import parquet
from oddsmith.readers.batch import RawBatch
from oddsmith.readers.formats import format_of, raw_batches
from oddsmith.readers.inference import kind_of
from oddsmith.readers.layout import Layout, settle_layout
from oddsmith.readers.options import ReadOptions, Request

_PROGRESS_STEPS = 1000


@dataclass(frozen=True)
class Batch:
    table: pl.DataFrame
    done: float  # the fraction read so far, of all the files
    raw: RawBatch

    def place(self, row: int) -> str:
        """The file and line of one of the table's rows, for a message."""
        return self.raw.place(row)


@dataclass(frozen=True)
class Stream:
    """Files whose column types are settled. Each iteration is a new pass over them, in order."""

    paths: tuple[Path, ...]
    layout: Layout

    @property
    def schema(self) -> pl.Schema:
        return self.layout.schema

    def __iter__(self) -> Iterator[Batch]:
        plain_types = {
            name: column.dtype
            for name, column in self.layout.conversions.items()
            if column.plain
            and column.dtype.is_numeric()
            and not self.layout.request.options.missing
        }
        for path, before, share in _shares(self.paths):
            for raw in raw_batches(path, self.layout.request, plain_types):
                if len(raw.cells):
                    table = self.layout.convert(raw)
                    yield Batch(table, before + share * raw.done, replace(raw, cells=table))


def open_stream(
    paths: Sequence[Path],
    options: ReadOptions | None = None,
    kinds: Mapping[str, Kind] | None = None,
    *,
    others_as_text: bool = False,
) -> Stream:
    """Check every row of every file, and settle each column's type over all of them.

    Arguments are those of `read_file`. Of Parquet files only the schema is read, unless some
    column must be turned into another kind.
    """
    request = Request(options or ReadOptions(), kinds or {}, others_as_text)
    files = (_surveyed(*share, request) for share in _shares(paths))
    return Stream(tuple(paths), settle_layout(files, request))


def _surveyed(path: Path, before: float, share: float, request: Request) -> Iterator[RawBatch]:
    if format_of(path) == "parquet" and _needs_no_parsing(parquet.read_schema(path), request):
        batches = parquet.read_batches(path, first_row_only=True)
    else:
        batches = raw_batches(path, request)
    for batch in batches:
        done = round(_PROGRESS_STEPS * (before + share * batch.done))
        progress.report("Checking the rows", done, _PROGRESS_STEPS)
        yield batch


def _needs_no_parsing(schema: pl.Schema, request: Request) -> bool:
    kinds = request.kinds_of(schema.names())
    return all(kind in ("category", kind_of(schema[name])) for name, kind in kinds.items())


def _shares(paths: Sequence[Path]) -> Iterator[tuple[Path, float, float]]:
    """Each file, with the fraction of all bytes that come before it, and its own fraction."""
    sizes = [max(path.stat().st_size, 1) for path in paths]
    before, total = 0, sum(sizes)
    for path, size in zip(paths, sizes, strict=True):
        yield path, before / total, size / total
        before += size
