"""The UAI competition's format. Variables are named var_0, var_1 and so on, and states 0, 1..."""

import itertools
import re
from collections.abc import Iterator

from oddsmith.networks.formats.declarations import (
    Declarations,
    NodeDeclaration,
    TableDeclaration,
    fault,
    read_numbers,
)
from oddsmith.networks.graph import MAX_PARENTS, MAX_STATES, MAX_TABLE_ENTRIES, MAX_VARIABLES


def read(text: str) -> Declarations:
    words = _Words(re.sub(r"#.*", "", text))
    if (kind := words.take(1, "BAYES")[0].upper()) != "BAYES":
        cause = "A MARKOV network has no directed edges" if kind == "MARKOV" else "Expected BAYES"
        raise fault(words.line, f"{cause}. Only BAYES files load.")
    n_variables = words.count("the number of variables", 1, MAX_VARIABLES)
    sizes = [
        (words.count("a number of states", 1, MAX_STATES), words.line) for _ in range(n_variables)
    ]
    if sum(size for size, _ in sizes) > len(text):
        raise fault(words.line, "The file is too short for this many states. Is it cut short?")
    nodes = tuple(
        NodeDeclaration(line, f"var_{index}", tuple(map(str, range(size))))
        for index, (size, line) in enumerate(sizes)
    )
    families = []
    for _ in range(words.count("the number of tables", n_variables, n_variables)):
        size = words.count("a table's number of variables", 1, MAX_PARENTS + 1)
        families.append([words.count("a variable", 0, n_variables - 1) for _ in range(size)])
    tables = []
    for family in families:
        n_entries = words.count("a table's number of entries", 1, MAX_TABLE_ENTRIES)
        line, (*parents, child) = words.line, (nodes[member].name for member in family)
        entries = read_numbers(" ".join(words.take(n_entries, "probabilities")), line)
        tables.append(TableDeclaration(line, child, tuple(parents), entries))
    words.finish()
    return Declarations(nodes, tuple(tables))


class _Words:
    def __init__(self, text: str) -> None:
        self.line = 1
        self._words = self._split(text)

    def take(self, count: int, what: str) -> list[str]:
        words = list(itertools.islice(self._words, count))
        if len(words) < count:
            raise fault(self.line, f"Expected {what}, but the file ends. Is it cut short?")
        return words

    def count(self, what: str, low: int, high: int) -> int:
        (word,) = self.take(1, what)
        if not (word.isdecimal() and len(word) < 20 and low <= int(word) <= high):
            span = f"{low:,}" if low == high else f"from {low} to {high:,}"
            raise fault(self.line, f"Expected {what} ({span}), but found {word[:40]!r}.")
        return int(word)

    def finish(self) -> None:
        for word in self._words:
            raise fault(self.line, f"Expected the file to end, but found {word[:40]!r}.")

    def _split(self, text: str) -> Iterator[str]:
        for number, content in enumerate(text.split("\n"), start=1):
            for word in content.split():
                self.line = number
                yield word
