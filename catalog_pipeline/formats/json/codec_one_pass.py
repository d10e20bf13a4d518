"""Reads a file once where inference would read it twice: by the type of its first records, while it holds."""

from collections.abc import Iterator
from typing import Any, Self

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.codec import MISFIT
from catalog_pipeline.formats.json.codec import JsonCodec, JsonLinesCodec
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.schemas.inference.trees import BATCH, Inference

_FIRST_RECORDS = 1 << 14


class GuessingJsonCodec(JsonCodec):
    """Guesses the type from the first records. `read` fails unless `JsonCodec` would infer the same.

    A batch that Arrow parses as of the type cannot change it, so only the other records are checked.
    """

    _inference: Inference

    @classmethod
    def inferred(cls, opener: Opener, options: ReadOptions) -> Self:
        inference = cls.inference(opener, options, _FIRST_RECORDS)
        codec = cls(inference.type(), None, options)
        codec._inference = inference
        return codec

    def read(self, opener: Opener, reject: OnReject) -> Iterator[Events]:
        self._unchecked: list[Any] = []
        yield from super().read(opener, reject)
        if self._unchecked:
            self._check()

    def _checked(self, given: Any) -> Any:
        self._unchecked.append(given)
        if len(self._unchecked) == BATCH:
            self._check()
        return super()._checked(given)

    def _check(self) -> None:
        self._inference.add(self._unchecked)
        self._unchecked.clear()
        if self._inference.type() != self.type:
            raise InputError(MISFIT)


class GuessingJsonLinesCodec(GuessingJsonCodec, JsonLinesCodec):
    """The same for a record on each line."""
