"""`oddsmith fit`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from oddsmith.cli import options, summaries, terminal
from oddsmith.cli.deciders import labelled_rows
from oddsmith.cli.inputs import read_input, reading_options
from oddsmith.cli.models import MODELS
from oddsmith.cli.working import working
from oddsmith.costs.costs import Costs
from oddsmith.data.columns import Kind
from oddsmith.data.schema import chosen_columns
from oddsmith.decider.comparison import compare
from oddsmith.decider.decider import Decider
from oddsmith.decider.holdout import Labelled
from oddsmith.errors import DataError, warn
from oddsmith.modelfile.container import save
from oddsmith.readers.tables import ReadOptions


def _shares(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> Any:
    try:
        pairs = (text.rsplit("=", 1) for text in texts)
        return {name: float(share) for name, share in pairs} or None
    except ValueError:
        raise click.BadParameter("write it as CLASS=SHARE, such as bad=0.05.") from None


def _column_option(name: str, meaning: str, **more: Any) -> Any:
    return click.option(name, metavar="COLUMN", help=meaning, **more)


@click.command("fit")
@click.argument("data", type=options.INPUT)
@_column_option("--target", "The column that holds each row's class.", required=True)
@click.option("--costs", "costs_path", type=options.INPUT, help="A TOML file of costs or benefits.")
@click.option("-o", "--output", type=options.OUTPUT, help="Where to save the model.")
@click.option("--report", type=options.OUTPUT, metavar="HTML", help="Where to write the report.")
@click.option("--model", type=options.Choice(MODELS), default="auto", show_default=True)
@_column_option("--ignore", "Hide it from the model; costs can still use it.", multiple=True)
@_column_option("--keep", "Use it although it looks like an identifier.", multiple=True)
@_column_option("--categorical", "Its numbers are codes, not amounts.", multiple=True)
@_column_option("--weight", "Each row's weight.")
@_column_option("--group", "Rows that share a value are held out together.")
@_column_option("--time", "Hold out the latest rows, by this date or number.")
@click.option(
    "--prevalence",
    metavar="CLASS=SHARE",
    multiple=True,
    callback=_shares,
    help="A class's share of future rows, if the table was sampled at another. "
    "Give all, or all but one.",
)
@click.option(
    "--holdout", default=0.2, show_default=True, help="Share of rows for the certificate."
)
@click.option("--confidence", default=0.95, show_default=True, help="Of each certified bound.")
@options.seed_option
@options.json_flag
@reading_options
def command(
    data: Path,
    target: str,
    costs_path: Path | None,
    output: Path | None,
    report: Path | None,
    model: str,
    ignore: tuple[str, ...],
    keep: tuple[str, ...],
    categorical: tuple[str, ...],
    weight: str | None,
    group: str | None,
    time: str | None,
    prevalence: dict[str, float] | None,
    holdout: float,
    confidence: float,
    seed: int,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Learn decisions from the table DATA and certify them on rows that are held out.

    --ignore, --keep, --categorical and --prevalence can be repeated.
    """
    options.check_output(output, data, costs_path)
    options.check_output(report, data, costs_path, output)
    costs = Costs.read(costs_path) if costs_path else None
    classifier = MODELS[model]()
    if "random_state" in classifier.get_params():
        classifier.set_params(random_state=seed)
    decider = Decider(
        classifier,
        costs=costs,
        holdout=holdout,
        confidence=confidence,
        ignore=list(ignore),
        keep=list(keep),
        random_state=seed,
    )
    kinds: dict[str, Kind] = dict.fromkeys(filter(None, (*ignore, group)), "category")
    kinds |= dict.fromkeys(
        filter(None, (*(costs._table.columns if costs else ()), weight)), "number"
    )
    kinds |= dict.fromkeys((*categorical, target), "category")
    with working():
        table = read_input(data, reading, kinds)
        with options.naming(data):
            rows = labelled_rows(table, target, weight, group, time)
            chosen_columns(rows.frame, categorical)  # a misspelt name must not pass unnoticed
            _check_target(rows, target)
            decider.prevalence = _completed(prevalence, rows)
            learned, held = decider._fit_rows(rows, list(filter(None, (weight, group, time))))
            candidates, baseline = compare(decider._policy, decider._cost_range, learned, held)
        decider._dossier = replace(
            decider._dossier,
            target=target,
            weight=weight,
            group=group,
            candidates=candidates,
            baseline=baseline,
        )
        if output:
            save(decider, output)
        if report:
            from oddsmith.report.page import write_report  # matplotlib is slow to import

            write_report(decider, held, report, source=data.name, learned=learned)
    if as_json:
        terminal.print_json(summaries.model_fields(decider))
    else:
        _print_summary(decider)
    for message in decider.warnings_:
        warn(message)
    terminal.note(f"Saved the model as {output}." if output else "Add -o FILE to save the model.")
    if report:
        terminal.note(f"Wrote the report to {report}.")


def _check_target(rows: Labelled, target: str) -> None:
    n_classes = len(rows.target.classes)
    if n_classes > max(20, len(rows) / 2):
        raise DataError(
            f"The target {target!r} has {n_classes:,} different values in {len(rows):,} rows. "
            "It must hold classes, not measurements or identifiers."
        )


def _completed(shares: dict[str, float] | None, rows: Labelled) -> dict[str, float] | None:
    """The one class that was not named takes the rest."""
    unnamed = [name for name in rows.target.classes.tolist() if name not in (shares or {})]
    if shares and len(unnamed) == 1 and len(shares) < len(rows.target.classes):
        return shares | {unnamed[0]: 1 - sum(shares.values())}
    return shares


def _print_summary(decider: Decider) -> None:
    evaluation, dossier = decider.evaluation_, decider._dossier
    held = f"; {evaluation.certificate.rows:,} more rows were held out" if evaluation else ""
    terminal.say(
        f"Learned {dossier.target} from {len(decider._policy.used):,} columns of "
        f"{dossier.fitting_rows:,} rows{held}."
    )
    summaries.print_costs(decider)
    summaries.print_candidates(decider)
    if evaluation:
        summaries.print_outcomes(decider, evaluation)
    summaries.print_certificate(decider, evaluation)
    summaries.print_holes(decider)
