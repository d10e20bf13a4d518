"""Takes a text apart into the plain texts that it holds, through all its encodings."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from catalog_pipeline.formats.encodings.binary import (
    binary_layer,
    is_binary,
    open_packed,
    packed_syntax,
    readable_words,
)
from catalog_pipeline.formats.encodings.compression import Inflater, UnreadableError
from catalog_pipeline.formats.encodings.entities import find_entities
from catalog_pipeline.formats.encodings.escapes import find_json_strings, find_percent_encoded, find_pluses
from catalog_pipeline.formats.encodings.php import find_php_values
from catalog_pipeline.formats.encodings.radix import find_base64, find_hex, find_tokens
from catalog_pipeline.formats.encodings.runs import Finder, Run
from catalog_pipeline.model.byte_text import has_escapes, parse_bytes, show_bytes
from catalog_pipeline.model.limits import MAX_ENCODINGS
from catalog_pipeline.model.redaction import redaction

# Each looks only at what those before it left, so the encodings that may hold the others come first.
_FINDERS = (
    find_php_values,
    find_json_strings,
    find_percent_encoded,
    find_entities,
    find_tokens,
    find_hex,
    find_base64,
    find_pluses,
)
_LABEL = re.compile(r"""([^\W\d][\w-]*)\]?["']? ?(?:=>|[:=]) ?["']?(?:[\\0]x)?$""")
_REACH = 60
_LONGEST_TOKEN, _LONGEST_CHANCE = 2000, 16
_BEFORE_AT, _AFTER_AT = re.compile(r"[\w.+-]{0,64}@"), re.compile(r"@[\w.-]*$")


class Piece(NamedTuple):
    """A text that is plain, or else the pieces that it holds and the way to join them again."""

    text: str
    label: str | None = None
    parts: Sequence["Piece"] = ()
    join: Callable[[list[str]], str] | None = None
    is_unreadable: bool = False  # damaged or past a limit, and so always replaced
    is_opaque: bool = False  # bytes of an unknown kind, whose parts are the words in them

    def leaves(self) -> Iterator["Piece"]:
        if not self.parts:
            yield self._replace(text="") if self.is_unreadable else self
        for part in self.parts:
            yield from part.leaves()

    def packed(self, news: Iterator[str | None]) -> str:
        """Return the text with the next of `news` in place of each leaf. None leaves one as it is."""
        if not self.join:
            new = next(news)
            return redaction(self.text) if self.is_unreadable else self.text if new is None else new
        texts = [part.packed(news) for part in self.parts]
        return self.text if texts == [part.text for part in self.parts] else self.join(texts)


class CellOpener:
    """Takes apart the cells of one column."""

    def __init__(self, packed_bytes: int) -> None:
        self._inflater = Inflater(packed_bytes)

    def open(self, text: str, label: str | None = None, depth: int = 0) -> Piece:
        if depth > MAX_ENCODINGS:
            return Piece(text, is_unreadable=True)
        try:
            found = self._open_binary(text, label, depth) if is_binary(text) else None
            return found or self._split(text, label, depth, _FINDERS)
        except UnreadableError:
            return Piece(text, is_unreadable=True)

    def _split(self, text: str, label: str | None, depth: int, finders: Sequence[Finder]) -> Piece:
        """Cut a text at the runs of the first encoding that it has."""
        for number, find in enumerate(finders, 1):
            parts, done = [], 0
            for run in find(text):
                if _may_be_part_of_address(text, run):
                    continue
                if before := text[done : run.start]:
                    parts.append(self._split(before, None, depth, finders[number:]))
                own = run.label or _label_at_end(before) or (None if done else label)
                parts.append(self._open_run(text, run, own, depth))
                done = run.end
            if parts:
                rest = [self._split(text[done:], None, depth, finders[number:])] if text[done:] else []
                return Piece(text, label, parts + rest, "".join)
        return Piece(text, label)

    def _open_run(self, text: str, run: Run, label: str | None, depth: int) -> Piece:
        old = text[run.start : run.end]
        parts = [Piece(run.content, label) if run.is_plain else self.open(run.content, label, depth + 1)]
        if not run.is_token or (len(old) > _LONGEST_TOKEN and not run.is_doubtful):
            return Piece(old, label, parts, lambda new: run.encode(new[0]))

        def join(new: list[str]) -> str:
            # A token may have decoded by chance, so it is also offered as it stands.
            content, token = new
            is_plain = content == run.content or (token != old and (run.is_doubtful or parts[0].is_opaque))
            return token if is_plain else run.encode(content)

        return Piece(old, label, [*parts, Piece(old, label)], join)

    def _open_binary(self, text: str, label: str | None, depth: int) -> Piece | None:
        """Open bytes. Return None for a text that merely has control characters."""
        if run := binary_layer(text, self._inflater):
            return self._open_run(text, run, label, depth)
        if packed := open_packed(parse_bytes(text)):
            scalars = _scalars(packed[1].value, label, packed[0])
            parts = [self.open(shown, key, depth + 1) for key, shown in scalars]
            return Piece(text, label, parts, partial(_repack, text)) if parts else Piece(text)
        if any(find_php_values(text)) or not (has_escapes(text) or (depth and text.lstrip("\0*") == text)):
            return None
        # Where the structure is unknown, a replacement would break it, so the whole value gives way.
        parts = [self._split(words, None, depth, _FINDERS) for words in readable_words(text) or [""]]
        return Piece(text, label, parts, lambda _: redaction(text), is_opaque=True)


def _may_be_part_of_address(text: str, run: Run) -> bool:
    """Return whether a short token, which may decode by chance, would cut an email address in two."""
    if not run.is_token or run.end - run.start > _LONGEST_CHANCE:
        return False
    return bool(
        _BEFORE_AT.match(text, run.end) or _AFTER_AT.search(text, max(run.start - _REACH, 0), run.start)
    )


def _label_at_end(text: str) -> str | None:
    found = _LABEL.search(text[-_REACH:])
    return found[1] if found else None


def _scalars(value: Any, label: str | None, name: str) -> Iterator[tuple[str | None, str]]:
    """Yield the label and the text of each key and value of a packed document."""
    if type(value) is dict:
        for key, member in value.items():
            yield from _scalars(key, None, name)
            yield from _scalars(member, _show(key, name) if type(key) in (str, bytes) else label, name)
    elif type(value) is list:
        for item in value:
            yield from _scalars(item, label, name)
    elif value is not None:
        yield label, _show(value, name)


def _show(value: Any, name: str) -> str:
    show = packed_syntax(name).scalar(type(value)).show
    return show(value) if show else str(value)


def _repack(text: str, texts: list[str]) -> str:
    """Return a packed document with these texts in place of those that `_scalars` gave."""
    name, opening = open_packed(parse_bytes(text)) or ("", None)
    syntax, news = packed_syntax(name), iter(texts)

    def renew(value: Any) -> Any:
        # Containers are changed in place, since the opening finds its tags by them.
        if type(value) is dict:
            entries = [(renew(key), renew(member)) for key, member in value.items()]
            value.clear()
            for key, member in entries:
                value[f"{key}_{len(value)}" if key in value else key] = member
        elif type(value) is list:
            value[:] = map(renew, value)
        elif value is not None and (new := next(news)) != _show(value, name):
            return syntax.scalar(type(value)).fit(new, value)
        return value

    return show_bytes(syntax.dumps(opening.closed(renew(opening.value)))) if opening else redaction(text)
