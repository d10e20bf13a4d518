"""Keeps the text around a JSON file's records, so that the output can have it too."""

import re

from catalog_pipeline.formats.json.piece import Piece
from catalog_pipeline.formats.json.text import SPACE

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]', re.DOTALL)


class Reshaped(bytes):
    """A record as an object, which keeps in `own` its original text as a row or a map entry."""

    own: bytes

    @classmethod
    def of(cls, text: bytes, own: bytes) -> "Reshaped":
        made = cls(text)
        made.own = own
        return made


class Frame:
    """Collects the text around the records, from the pieces of a file in their order."""

    def __init__(self) -> None:
        self.is_broken = False  # more than separators stood between two records, as between pages
        self.has_text = False  # a file that is read line by line gives no pieces
        self._before: str | None = None
        self._separator: str | None = None
        self._closing: str | None = None
        self._pending: list[str] = []

    def add(self, piece: Piece) -> None:
        self.has_text = True
        for run in piece.runs:
            self._pending.append((run.gap + run.text if piece.root else run.gap).decode())
            if not piece.root:
                self._end_gap()
        self._pending.append(piece.tail.decode())

    def _end_gap(self) -> None:
        gap, self._pending = "".join(self._pending), []
        if self._before is None:
            self._before = gap
        elif gap.strip(SPACE + ",") or ("," in gap) != bool(self._closers()):
            self.is_broken = True
        elif self._separator is None and gap:
            self._separator = gap

    @property
    def is_document(self) -> bool:
        """Return whether the frame is valid JSON even without any record."""
        return self._before is None or bool(self._closers())

    @property
    def before(self) -> str:
        return self._before or ""

    @property
    def separator(self) -> str:
        return self._separator or (",\n" if self._closers() else "\n")

    @property
    def after(self) -> str:
        return self._closers() + "\n" if self.is_broken else "".join(self._pending)

    def _closers(self) -> str:
        if self._closing is None:
            opened: list[str] = []
            for token in _TOKEN.findall(self.before):
                if token in ("[", "{"):
                    opened.append("]" if token == "[" else "}")
                elif token in ("]", "}"):
                    opened.pop()
            self._closing = "".join(reversed(opened))
        return self._closing
