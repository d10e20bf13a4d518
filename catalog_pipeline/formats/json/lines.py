"""JSON Lines files."""

from collections.abc import Sequence
from functools import partial

import orjson

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.json.probe import Head
from catalog_pipeline.formats.json.reader import JsonReader
from catalog_pipeline.model.limits import MAX_RECORD_BYTES
from catalog_pipeline.model.paths import FieldPath


class JsonLinesReader(JsonReader):
    """A record on each line, whatever it holds; a wrapper only where the setting `records` names one."""

    needs_a_document = False

    def count(self) -> int:
        if self.options.settings.get("records") or self._opens_arrays():
            return super().count()
        records = 0
        try:
            with self.opener() as stream:
                for line in iter(partial(stream.readline, MAX_RECORD_BYTES), b""):
                    if not line.isspace():
                        orjson.loads(line)
                        records += 1
        except orjson.JSONDecodeError:
            return super().count()  # anything but strict JSON on each line
        return records

    @classmethod
    def _wrapper(cls, heads: Sequence[Head], options: ReadOptions) -> FieldPath:
        return super()._wrapper([], options)

    def _opens_arrays(self) -> bool:
        """Only in a file that is really one array: its first line is not a whole one, or is all there is."""
        first, _, rest = self._head.strip().partition("\n")
        if not first.startswith("["):
            return False
        return not first.rstrip().endswith("]") or (not rest and first[1:].lstrip().startswith("{"))
