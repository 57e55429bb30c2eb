"""`oddsmith evaluate`."""

from pathlib import Path

import click

from oddsmith.cli import options, summaries, terminal
from oddsmith.cli.deciders import column_kinds, labelled_rows, load_decider
from oddsmith.cli.inputs import read_input, reading_options
from oddsmith.cli.working import working
from oddsmith.data.frame import Frame
from oddsmith.decider.decider import Decider
from oddsmith.decider.evaluation import Evaluation
from oddsmith.readers.tables import ReadOptions


@click.command("evaluate")
@click.argument("model", type=options.INPUT)
@click.argument("data", type=options.INPUT)
@click.option("--target", metavar="COLUMN", help="The true class.  [default: as in fit]")
@click.option(
    "--weight", metavar="COLUMN", help="Each row's weight.  [default: as in fit, if there]"
)
@click.option("--group", metavar="COLUMN", help="Rows that are related.  [default: as in fit]")
@click.option("--report", type=options.OUTPUT, metavar="HTML", help="Where to write the report.")
@options.json_flag
@reading_options
def command(
    model: Path,
    data: Path,
    target: str | None,
    weight: str | None,
    group: str | None,
    report: Path | None,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Measure MODEL on the labelled rows of DATA, and give fresh bounds.

    The bounds hold only if the model has never seen these rows.
    """
    options.check_output(report, model, data)
    decider = load_decider(model)
    dossier = decider._dossier
    target, group = target or dossier.target, group or dossier.group
    if target is None:
        raise click.UsageError("This model does not record its target. Give --target COLUMN.")
    kinds = column_kinds(decider)
    kinds |= dict.fromkeys(filter(None, [weight or dossier.weight]), "number")
    kinds |= dict.fromkeys(filter(None, (group, target)), "category")
    with working():
        table = read_input(data, reading, kinds, others_as_text=True)
        if weight is None and dossier.weight and Frame(table).find(dossier.weight) is not None:
            weight = dossier.weight
        with options.naming(data):
            rows = labelled_rows(table, target, weight, group)
            evaluation = decider._outcomes(rows).evaluation(decider._confidence)
        if report:
            from oddsmith.report.page import write_report  # matplotlib is slow to import

            write_report(decider, rows, report, source=data.name)
    if as_json:
        terminal.print_json(summaries.evaluation_fields(evaluation))
    else:
        _print_summary(decider, evaluation)
    if report:
        terminal.note(f"Wrote the report to {report}.")


def _print_summary(decider: Decider, evaluation: Evaluation) -> None:
    money = summaries.money_of(decider)
    terminal.heading("Probabilities")
    terminal.say(f"Error rate {evaluation.error:.1%}; log loss {evaluation.log_loss:.3f}.", 2)
    terminal.say(
        f"Calibration: forecasts are {evaluation.calibration_error * 100:.1f} points from what "
        f"happened, on average. The forecast {money.noun} was "
        f"{money.of(evaluation.forecast_cost)}.",
        2,
    )
    summaries.print_outcomes(decider, evaluation)
    summaries.print_certificate(decider, evaluation)
    terminal.say("If any of these rows was used to fit the model, these figures flatter it.", 2)
