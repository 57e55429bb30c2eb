"""`oddsmith sequence`."""

import click

from oddsmith.cli import sequence_decode, sequence_fit


@click.group("sequence", commands=[sequence_fit.command, sequence_decode.command])
def command() -> None:
    """Fit and decode Markov models, on a table with a row for each step."""
