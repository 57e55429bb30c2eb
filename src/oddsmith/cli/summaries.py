"""The parts of a summary that `fit`, `evaluate` and `show` share."""

import dataclasses
from typing import Any

from oddsmith.cli import terminal
from oddsmith.data.names import label_text
from oddsmith.decider import wording
from oddsmith.decider.decider import Decider
from oddsmith.decider.evaluation import Evaluation
from oddsmith.decider.wording import Money

_MOST_ACTIONS = 8
_MOST_HOLE_SENTENCES = 2


def money_of(decider: Decider) -> Money:
    return Money(decider._policy.costs.benefits)


def print_costs(decider: Decider) -> None:
    costs = decider._policy.costs
    terminal.heading("Benefits" if costs.benefits else "Costs")
    if decider.costs is None:
        terminal.say("None given, so the actions are the classes and every mistake costs 1.", 2)
        return
    terminal.print_table(*wording.cost_rows(costs))
    if costs.ranges:
        terminal.say(" ".join(wording.range_sentences(costs)), 2)


def print_candidates(decider: Decider) -> None:
    candidates, money = decider._dossier.candidates, money_of(decider)
    if candidates:
        terminal.heading("Candidates, on the held-out rows")
        rows = [
            [c.name, f"{c.log_loss:.3f}", f"{c.error:.1%}", money.of(c.cost)] for c in candidates
        ]
        rows[0][0] += " (used)"
        terminal.print_table(["model", "log loss", "error", money.noun], rows)


def print_outcomes(decider: Decider, evaluation: Evaluation) -> None:
    terminal.heading("Decisions")
    header = ["action", "rows", *(f"were {label_text(name)}" for name in decider.classes_.tolist())]
    rows = [
        [label_text(action), *(f"{n:,}" for n in (sum(counts.values()), *counts.values()))]
        for action, counts in evaluation.outcomes.items()
    ]
    if terminal.fits(header, rows):
        terminal.print_table(header, rows)
    elif len(rows) <= _MOST_ACTIONS:
        commonest = map(_commonest, evaluation.outcomes.values())
        rows = [[*row[:2], text] for row, text in zip(rows, commonest, strict=True)]
        terminal.print_table([*header[:2], "most were"], rows)
    terminal.say(wording.saving_sentence(evaluation, money_of(decider)), 2)
    if evaluation.uncosted_rows:
        count = f"{evaluation.uncosted_rows:,} row(s)"
        terminal.say(f"{count} had no cost and no action, and were charged the greatest cost.", 2)


def _commonest(counts: dict[Any, int]) -> str:
    name = max(counts, key=counts.__getitem__)
    return f"{label_text(name)} ({counts[name]:,})" if counts[name] else ""


def print_certificate(
    decider: Decider, evaluation: Evaluation | None, *, held_out: bool = True
) -> None:
    if evaluation is None:
        terminal.heading("No certificate, because no rows were held out")
        return
    certificate = evaluation.certificate
    terminal.heading(wording.certificate_title(certificate, held_out=held_out))
    for sentence in (
        *wording.certificate_sentences(certificate, money_of(decider)),
        *certificate.notes,
    ):
        terminal.say(sentence, 2)


def print_holes(decider: Decider) -> None:
    sentences = decider._dossier.missingness.informative()
    if sentences:
        terminal.heading("Empty cells that carry information")
        for sentence in sentences[:_MOST_HOLE_SENTENCES]:
            terminal.say(sentence, 2)
        if more := sentences[_MOST_HOLE_SENTENCES:]:
            terminal.say(f"The report or --json lists {len(more)} more.", 2)


def evaluation_fields(evaluation: Evaluation | None) -> dict[str, Any]:
    if evaluation is None:
        return {"certificate": None}
    return dataclasses.asdict(evaluation) | {"best_single_action": evaluation.best_single_action}


def model_fields(decider: Decider) -> dict[str, Any]:
    policy, dossier, costs = decider._policy, decider._dossier, decider._policy.costs
    named = (dict(zip(costs.classes, row, strict=True)) for row in costs.entries)
    return {
        "model": type(policy.classifier).__name__,
        "target": dossier.target,
        "classes": policy.classes,
        "actions": costs.actions,
        "columns": {column.name: column.kind for column in policy.domain.schema.columns},
        "fitting_rows": dossier.fitting_rows,
        "benefits" if costs.benefits else "costs": dict(zip(costs.actions, named, strict=True)),
        "ranges": costs.ranges,
        "candidates": list(map(dataclasses.asdict, dossier.candidates)),
        **evaluation_fields(decider.evaluation_),
        "strongest_effects": list(map(dataclasses.asdict, dossier.strengths)),
        "informative_holes": dossier.missingness.informative(),
        "warnings": decider.warnings_,
    }
