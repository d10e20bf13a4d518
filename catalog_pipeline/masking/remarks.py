"""Redacts the words in a file's titles, footers and comments that could be names."""

import re
from collections.abc import Sequence
from functools import cached_property

import pyarrow as pa

from catalog_pipeline.detect.lexicon import SCREEN, is_name
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import FieldType
from catalog_pipeline.model.paths import DOCUMENT, FieldPath
from catalog_pipeline.model.redaction import redaction
from catalog_pipeline.model.remarks import is_location, is_remark
from catalog_pipeline.model.screen import Screen

_FILE_PATH = re.compile(r"~?/|\\\\|[A-Za-z]:[/\\]|file:")
_WORD = re.compile(r"(?<![^\W_])[^\W\d_]+(?![^\W_])")  # letters beside a digit are part of a code


class Remarks:
    """A redactor of a dataset's remarks. They have too few values to classify, so all are screened."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    def rows_of(self, path: FieldPath, count: int, comments: Sequence[int]) -> Sequence[int]:
        """Return which of a column's values to screen: all of them, or those in a table's comment lines."""
        if self._covers(path):
            return range(count)
        return [] if path[0] == DOCUMENT else [row for row in comments if row < count]

    def _covers(self, path: FieldPath) -> bool:
        """Return whether the field is a remark, or a single text outside the records."""
        node = self._dataset.fields.get(path)
        if node is None or node.type not in (FieldType.STRING, FieldType.MIXED):
            return False
        return is_remark(path, node.repeated) or (path[0] == DOCUMENT and not node.repeated)

    def redact(
        self, path: FieldPath, rows: Sequence[int], originals: pa.Array, masked: pa.Array | None
    ) -> tuple[pa.Array, int]:
        """Return the replacements for a column on top of those in `masked`, and how many this step made."""
        old = originals.to_pylist()
        new: list[str | None] = [None] * len(old) if masked is None else masked.to_pylist()
        changed = 0
        for row in rows:
            original = old[row]
            text: str = original if (replacement := new[row]) is None else replacement
            if original and (redacted := self._redacted(path, text, original)) != text:
                new[row] = redacted
                changed += 1
        return pa.array(new, pa.string()), changed

    def _redacted(self, path: FieldPath, text: str, original: str) -> str:
        if is_location(path):
            # XML pairs each location with a namespace, which the document shows anyway.
            is_paired = path[-1].endswith("schemaLocation") and len(text.split()) > 1
            return self._screen.knowing(text.split()[::2] if is_paired else []).redacted_location(text)
        if path[0] != DOCUMENT or is_remark(path, self._dataset.fields[path].repeated):
            return self._screen.redacted(text, among=original)
        if _FILE_PATH.match(original):
            return self._screen.redacted_location(text)
        # Any other text is data, such as an order's depot, and loses only the names that are known.
        names = set(filter(is_name, _WORD.findall(original)))
        return _WORD.sub(lambda word: redaction(word[0]) if word[0] in names else word[0], text)

    @cached_property
    def _screen(self) -> Screen:
        names = [name for path in self._dataset.fields for name in path]
        return SCREEN.knowing([*names, str(self._dataset.settings.get("records", ""))])
