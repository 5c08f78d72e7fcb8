"""Parsing, with syntax errors that say where they are and what would fix them."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex

from bddabs.core import limits
from bddabs.core.errors import FileError, Place, SpecError, did_you_mean
from bddabs.language.problem import Source

Node = Tree[Any]

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_DESCRIPTIONS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "PRIMED": "an equation such as x' = ...",
    "STRING": "a name in quotes",
    "_BAR": "'|'",
    "_AMPERSAND": "'&'",
    "_BANG": "'!'",
    "_NL": "the end of the line",
}
_OPERATORS = {"PLUS", "MINUS", "STAR", "SLASH", "_POWER", "RELATION", "AND", "OR", "IN", "LPAR"}
_REPLACEMENTS = {
    "&": "and",
    "|": "or",
    "!": "not",
    "~": "not",
    "%": "#",
    "−": "-",
    "–": "-",
    "×": "*",
    "·": "*",
    "≤": "<=",
    "≥": ">=",
    "“": '"',
    "”": '"',
    "°": "*deg",
    ":": "=",
}


def read_source(path: Path) -> Source:
    try:
        with path.open(encoding="utf-8-sig") as stream:
            text = stream.read(limits.SPEC_CHARACTERS + 1)
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise FileError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    return Source(text, str(path), path.absolute().parent)


class _Unbalanced(Exception):
    def __init__(self, message: str, token: Token) -> None:
        self.message, self.token = message, token


class _JoinLines(PostLex):
    """Drops line ends inside brackets, and spells each name one way."""

    # With NAME always on offer, `inputs` is one word and not `input` followed by `s`.
    always_accept = ("_NL", "NAME")

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        opened: list[Token] = []
        spellings: dict[str, str] = {}
        for token in stream:
            if token in _CLOSERS:
                opened.append(token)
            elif token in _CLOSERS.values() and opened:
                opened.pop()
            if token.type in ("NAME", "PRIMED") and not token.isascii():
                # The micro sign and Greek mu look alike, so a name keeps its first spelling.
                name = token.rstrip("'")
                first = spellings.setdefault(name.replace("\u00b5", "\u03bc"), name)
                token = token.update(value=token.replace(name, first))
            if token.type != "_NL" or not opened:
                yield token
        if opened:
            raise _Unbalanced(f"this '{opened[-1]}' is never closed", opened[-1])


@functools.cache
def _parser(start: str = "start") -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", start=start, postlex=_JoinLines(), propagate_positions=True)


class Document:
    """The statements of a spec, and the means to point at any part of them."""

    def __init__(self, source: Source, start: str = "start") -> None:
        what = f"characters or more in {source.name}"
        limits.require(len(source.text), limits.SPEC_CHARACTERS, what, "Is it a spec?")
        self.source = source
        self._lines = source.text.split("\n")
        try:
            self.statements: list[Any] = _parser(start).parse(source.text + "\n").children
        except _Unbalanced as error:
            raise self.error(error.token, error.message) from None
        except (UnexpectedToken, UnexpectedCharacters) as error:
            raise self._syntax_error(error) from None

    def place(self, part: Node | Token) -> Place:
        position: Any = part if isinstance(part, Token) else part.meta
        return self._place(position.line, position.column)

    def _place(self, line: int, column: int) -> Place:
        return Place(self.source.name, line, column, self._lines[line - 1])

    def error(self, part: Node | Token, message: str) -> SpecError:
        return SpecError(message, self.place(part))

    def missing(self, message: str) -> SpecError:
        """An error about the spec as a whole, shown at its end."""
        line = self.source.text.rstrip().count("\n") + 1
        return SpecError(message, self._place(line, len(self._lines[line - 1]) + 1))

    def words(self, part: Node) -> str:
        """The text of `part` on one line, without comments."""
        text = self.source.text[part.meta.start_pos : part.meta.end_pos]
        return " ".join(re.sub("#.*", "", text).split())

    def _syntax_error(self, error: UnexpectedToken | UnexpectedCharacters) -> SpecError:
        place = self._place(error.line, error.column)
        found = re.match(r"\w+|\S|$", place.text[place.column - 1 :].strip())
        word = found.group() if found else ""
        parser: Any = error.interactive_parser
        accepted = parser.accepts() - {"$END"}
        if "_IFF" in accepted and word in ("<", ">", "="):
            message = "a formula compares nothing: name the condition with 'region NAME = ...'"
            return SpecError(message, place)
        if word in _REPLACEMENTS and not accepted & {"_IFF", "_BANG"}:
            return SpecError(f"unexpected '{word}'; did you mean '{_REPLACEMENTS[word]}'?", place)
        closer = {"RPAR", "RSQB"} & accepted
        if closer and not place.text[: place.column - 1].strip() and word.isalpha():
            return SpecError(f"a bracket on an earlier line is still open at '{word}'", place)
        spellings = {name: self._spelling(name) for name in accepted}
        keywords = [text.strip("'") for text in spellings.values() if text.strip("'").isalpha()]
        if "STAR" in accepted:
            spellings = {n: s for n, s in spellings.items() if n not in _OPERATORS}
            spellings["STAR"] = "an operator"
        elif "NUMBER" in accepted:
            spellings = {n: s for n, s in spellings.items() if n == "LSQB"}
            spellings["NUMBER"] = "an expression"
        elif "CONST" in accepted:
            del spellings["_NL"]
        *others, last = sorted(spellings.values())
        expected = f"{', '.join(others)} or {last}" if others else last
        hint = did_you_mean(word, set(keywords) - {word}) if word.isalpha() else ""
        if word == "=" and "RELATION" in accepted and "RBRACE" not in accepted:
            hint = "; did you mean '=='?"
        seen = repr(word) if word else "end of the line"
        return SpecError(f"unexpected {seen}: expected {expected}{hint}", place)

    @staticmethod
    def _spelling(terminal: str) -> str:
        return _DESCRIPTIONS.get(terminal) or f"'{_parser().get_terminal(terminal).pattern.value}'"
