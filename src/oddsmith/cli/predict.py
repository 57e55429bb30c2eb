"""`oddsmith predict`."""

from pathlib import Path

import click
import polars as pl

from oddsmith.cli import options, terminal
from oddsmith.cli.deciders import column_kinds, load_decider
from oddsmith.cli.inputs import read_input, reading_options
from oddsmith.cli.output import check_table_output, write_table
from oddsmith.cli.working import working
from oddsmith.errors import warn
from oddsmith.readers.tables import ReadOptions


@click.command("predict")
@click.argument("model", type=options.INPUT)
@click.argument("data", type=options.INPUT)
@click.option(
    "-o", "--output", type=options.OUTPUT, help="A .csv, .parquet or .xlsx file to write."
)
@reading_options
def command(model: Path, data: Path, output: Path | None, reading: ReadOptions) -> None:
    """Choose the cheapest action for each row of DATA.

    Writes the input's columns, then the action, each class's probability, the expected cost, three
    reasons and any flags. Without -o, it writes CSV to standard output.
    """
    options.check_output(output, model, data)
    check_table_output(output)
    decider = load_decider(model)
    with working():
        table = read_input(data, reading, column_kinds(decider), others_as_text=True)
        with options.naming(data):
            decisions = decider.decide(table)
    write_table(beside(table, decisions), output)
    if flagged := (decisions["flags"] != "").sum():
        undecided = decisions["action"].null_count()
        without = f", and {undecided:,} got no action" if undecided else ""
        warn(f"{flagged:,} of {len(table):,} rows are flagged{without}. See the flags column.")
    if output:
        terminal.note(f"Wrote {len(table):,} decisions to {output}.")


def beside(table: pl.DataFrame, decisions: pl.DataFrame) -> pl.DataFrame:
    """An input column whose name a result needs is kept under another."""
    for name in [name for name in table.columns if name in decisions.columns]:
        other = f"input_{name}"
        while other in table.columns:
            other = f"input_{other}"
        warn(f"The input's column {name!r} is written as {other!r}, because a result has its name.")
        table = table.rename({name: other})
    return table.hstack(decisions)
