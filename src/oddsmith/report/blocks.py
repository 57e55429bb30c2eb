"""What a section is made of. Every string is plain text, which the template escapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from markupsafe import Markup


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    words: str
    tone: str = "plain"  # or "lead", "aside", "caution"


@dataclass(frozen=True)
class Heading:
    kind: ClassVar[str] = "heading"
    words: str


@dataclass(frozen=True)
class Points:
    kind: ClassVar[str] = "points"
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    worded: int = 1  # how many of the first columns hold words, not figures
    chosen: int | None = None  # a row to stress


@dataclass(frozen=True)
class Card:
    title: str
    figure: str
    remarks: Sequence[str]
    tone: str = "plain"  # or "good", "caution"


@dataclass(frozen=True)
class Cards:
    kind: ClassVar[str] = "cards"
    items: Sequence[Card]


@dataclass(frozen=True)
class Chart:
    title: str
    svg: Markup
    caption: str = ""


@dataclass(frozen=True)
class Charts:
    kind: ClassVar[str] = "charts"
    items: Sequence[Chart]
    layout: str = "halves"  # or "thirds", "whole"
    beside: Table | None = None  # the figures behind a chart
    folded: str = ""  # words that stand for the charts until the reader opens them


Block: TypeAlias = Text | Heading | Points | Table | Cards | Charts


def quoted(name: object) -> str:
    return f"“{name}”"


def percent(share: float) -> str:
    """Whole percents, with more digits near the ends, and never rounded to all or none."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.05 or 0.95 < share < 1 else f"{share:.0%}"
