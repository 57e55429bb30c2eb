"""What oddsmith raises and warns, and the wording that its messages share."""

import difflib
import warnings
from collections.abc import Iterable


class OddsmithError(Exception):
    """Base of every error that oddsmith raises on purpose."""


class DataError(OddsmithError, ValueError):
    """A table, a file or an option cannot be used as given."""


class CostError(OddsmithError, ValueError):
    """Costs are malformed, or do not fit the classes or the rows."""


class ModelFileError(OddsmithError, ValueError):
    """A model cannot be saved, or a file is not a whole model."""


class ImpossibleEvidenceError(OddsmithError, ValueError):
    """The evidence has probability zero under the model."""


class TooLargeError(OddsmithError):
    """The job is past a stated limit, and was refused before memory was allocated."""


class OddsmithWarning(UserWarning):
    """The result stands, but something about it deserves a look."""


def warn(message: str) -> None:
    warnings.warn(message, OddsmithWarning, stacklevel=3)


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)


def suggestion(name: object, choices: Iterable[object]) -> str:
    """A sentence that offers the nearest choice, or lists them when none is near."""
    folded = {str(choice).casefold(): str(choice) for choice in choices}
    near = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    if near:
        return f"Did you mean {folded[near[0]]!r}?"
    return f"Choose from {listing(folded.values())}." if folded else "There are none to choose."
