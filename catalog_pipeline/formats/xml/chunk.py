"""A stretch of an XML file as a chunk, which only the process that works on it decodes."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from catalog_pipeline.formats.base import Selection
from catalog_pipeline.formats.lazy import LazyChunk
from catalog_pipeline.formats.row_numbers import CONTINUED
from catalog_pipeline.formats.xml.leaves import XmlLeaves
from catalog_pipeline.formats.xml.parsers import local_name
from catalog_pipeline.formats.xml.paths import Paths
from catalog_pipeline.formats.xml.removal import without_dropped
from catalog_pipeline.formats.xml.runs import NotARunError, XmlRun
from catalog_pipeline.formats.xml.stretches import Piece, Run
from catalog_pipeline.formats.xml.table import ElementTable
from catalog_pipeline.model.paths import FieldPath


class Written(NamedTuple):
    data: bytes
    keeps_tags: bool  # it surely has the tags, and so the records, that were read


class XmlFile(NamedTuple):
    """What the chunks of one file have in common."""

    records: FieldPath
    paths: Paths
    encoding: str
    newline: str
    naming_first_fault: Callable[[], AbstractContextManager[None]]

    def encoded(self, data: bytes) -> bytes:
        """Return UTF-8 text in the file's own encoding and with its line breaks."""
        if self.newline != "\n":  # the parser reads every line break as \n
            data = data.replace(b"\r\n", b"\n") if b"\r" in data else data
            data = data.replace(b"\n", self.newline.encode())
        return data if self.encoding == "utf-8" else data.decode().encode(self.encoding, "xmlcharrefreplace")


class XmlChunk(LazyChunk[XmlRun | XmlLeaves, Written]):
    _kept: Selection | None = None  # the records that stay, which are picked from the tree

    def __init__(self, stretch: Piece | Run, file: XmlFile) -> None:
        self.records = stretch.records(file.records)
        self._stretch, self._file = stretch, file

    def filter(self, selection: Selection) -> Self:
        if selection.is_whole:
            return self
        kept = copy(self)
        kept.records, kept._kept = selection.records, selection
        for name in ("decoded", "_piece"):
            vars(kept).pop(name, None)
        return kept

    @cached_property
    def _piece(self) -> Piece:
        piece = self._stretch.piece() if isinstance(self._stretch, Run) else self._stretch
        return without_dropped(piece, self._file.records, self._kept) if self._kept else piece

    def _decode(self) -> XmlRun | XmlLeaves:
        path, paths = self._file.records, self._file.paths
        with self._file.naming_first_fault():
            with suppress(NotARunError):
                if not (paths.folds or paths.labelled) and (table := self._table()):
                    return XmlRun(table, path[-1], paths)
            piece = self._piece
        continues = tuple(local_name(element.tag) for element in piece.reopened[: len(path)]) == path
        numbers = range(CONTINUED if continues else 0, self.records)
        return XmlLeaves([piece.root], paths, path, numbers, piece.has_cdata)

    def _table(self) -> ElementTable | None:
        if isinstance(self._stretch, Run) and not self._kept:
            return self._stretch.table()
        return self._piece.table(self._file.records)

    def _encode(self) -> Written:
        if not isinstance(run := self.decoded, XmlRun):
            return Written(self._file.encoded(self._piece.text().encode()), not self._kept)
        old, new = run.table.markup.bytes, run.spliced()
        keeps_tags = np.count_nonzero(old == ord("<")) == np.count_nonzero(new == ord("<"))
        return Written(self._file.encoded(new.tobytes()), bool(keeps_tags) and not self._kept)
