"""`oddsmith network`."""

from pathlib import Path

import click

from oddsmith.cli import network_learn, network_query, terminal
from oddsmith.cli.network_files import (
    check_network_output,
    normalize_flag,
    read_network,
    write_network,
)
from oddsmith.cli.options import INPUT, OUTPUT, json_flag


@click.group("network", commands=[network_query.command, network_learn.command])
def command() -> None:
    """Query, learn and convert Bayesian networks."""


@command.command()
@click.argument("source", type=INPUT)
@click.argument("output", type=OUTPUT)
@normalize_flag
@json_flag
def convert(source: Path, output: Path, normalize: bool, as_json: bool) -> None:
    """Write a network in another format.

    OUTPUT ends in .bif, .xml (XMLBIF), .net, .xdsl or .odds.
    """
    check_network_output(output, source)
    network = read_network(source, normalize)
    write_network(network, output)
    if as_json:
        terminal.print_json(
            {"output": output, "variables": network.variables, "edges": network.edges}
        )
    else:
        counts = f"{len(network.variables):,} variables and {len(network.edges):,} edges"
        terminal.say(f"Wrote {counts} to {output}.")
