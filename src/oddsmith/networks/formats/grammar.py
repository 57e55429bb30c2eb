"""Parsing text by a grammar, with errors that give the line and what was expected."""

from __future__ import annotations

import functools
import re
from typing import TypeAlias

from lark import Lark, Token, Tree, UnexpectedInput

from oddsmith.networks.formats.declarations import fault

Branch: TypeAlias = Tree[Token]

_QUOTED = r'"(?:[^"\\\n]|\\.)*+"'


def parse(grammar: str, text: str, comment: str) -> Branch:
    """`comment` is a pattern. Comments go first, so that one token can span a list of numbers."""
    pattern = re.compile(f'({_QUOTED})|"[^\n]*+|({comment})')
    text = pattern.sub(
        lambda found: " " + "\n" * found[2].count("\n") if found[2] else found[0], text
    )
    parser = _parser(grammar)
    try:
        return parser.parse(text)
    except UnexpectedInput as error:
        names = getattr(error, "expected", None) or getattr(error, "allowed", ())
        expected = " or ".join(sorted({_spelling(parser, name) for name in names} - {""}))
        token = getattr(error, "token", None)
        if token is not None and token.type == "$END":
            last = text.rstrip().count("\n") + 1
            raise fault(last, f"Expected {expected}, but the file ends. Is it cut short?") from None
        start = error.pos_in_stream or 0
        found = (text[start : start + 30].split() or [""])[0]
        raise fault(error.line, f"Expected {expected}, but found {found!r}.") from None


def branches(tree: Branch, *kinds: str) -> list[Branch]:
    return [child for child in tree.children if isinstance(child, Tree) and child.data in kinds]


def tokens(tree: Branch) -> list[Token]:
    return [child for child in tree.children if isinstance(child, Token)]


def line_of(token: Token) -> int:
    return token.line or 1


@functools.cache
def _parser(grammar: str) -> Lark:
    return Lark(grammar, parser="lalr")


def _spelling(parser: Lark, terminal: str) -> str:
    if terminal.startswith(("$", "<", "_SPACE")):
        return ""
    pattern = parser.get_terminal(terminal).pattern
    return (
        repr(pattern.value)
        if pattern.type == "str"
        else terminal.lower().strip("_").replace("_", " ")
    )
