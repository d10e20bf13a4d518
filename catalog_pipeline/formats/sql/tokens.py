"""Tokens, and the ways to take a list of them apart."""

from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

OPENING, CLOSING = ("(", "["), (")", "]")
LITERALS, NAMES = ("string", "number"), ("word", "name")


class Token(NamedTuple):
    kind: str  # comment, string, number, word, name (in quotes), symbol, delimiter or end
    key: str  # a word in capitals, or a symbol; empty for the other kinds
    text: bytes
    start: int
    end: int
    starts_line: bool


Tokens = Sequence[Token]


def decoded(text: bytes) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")


def name_of(token: Token) -> str:
    """Return an identifier without its quotes."""
    text = decoded(token.text)
    return text[1:-1].replace(2 * text[-1], text[-1]) if text.startswith(tuple("\"`['")) else text


def spelled(tokens: Tokens) -> str:
    """Return the tokens as SQL, with one space wherever there was any."""
    spaces = [b"", *(b" " * (first.end < second.start) for first, second in pairwise(tokens))]
    return decoded(b"".join(space + token.text for space, token in zip(spaces, tokens, strict=False)))


def key_at(tokens: Tokens, at: int) -> str:
    return tokens[at].key if 0 <= at < len(tokens) else ""


def outermost(tokens: Tokens) -> Iterator[int]:
    """Yield the indices of the tokens that lie in no brackets, and of the outermost brackets."""
    depth = 0
    for at, token in enumerate(tokens):
        depth -= token.key in CLOSING
        if depth <= 0:
            yield at
        depth += token.key in OPENING


def find(tokens: Tokens, keys: Container[str]) -> int:
    """Return the index of the first outermost token with one of these keys, or else the length."""
    return next((at for at in outermost(tokens) if tokens[at].key in keys), len(tokens))


def split(tokens: Tokens, separator: str = ",") -> list[Tokens]:
    cuts = [-1, *(at for at in outermost(tokens) if tokens[at].key == separator), len(tokens)]
    return [tokens[before + 1 : after] for before, after in pairwise(cuts)]


def bracketed(tokens: Tokens) -> tuple[Tokens, Tokens]:
    """Return what lies in the first brackets, and what follows them."""
    rest = tokens[find(tokens, OPENING) :]
    end = find(rest, CLOSING)
    return rest[1:end], rest[end + 1 :]


def after(tokens: Tokens, keys: Container[str]) -> Tokens:
    """Return the tokens from the first that has none of these keys."""
    return tokens[next((at for at, token in enumerate(tokens) if token.key not in keys), len(tokens)) :]


def qualified_name(tokens: Tokens) -> tuple[list[str], Tokens]:
    """Return the parts of the name at the start, such as `public.orders`, and what follows it."""
    end = 1
    while key_at(tokens, end) == ".":
        end += 2
    return [name_of(token) for token in tokens[:end:2]] or [""], tokens[end:]


def listed_names(tokens: Tokens) -> list[str]:
    """Return the first name of each item in the first brackets."""
    return [name_of(item[0]) for item in split(bracketed(tokens)[0]) if item]
