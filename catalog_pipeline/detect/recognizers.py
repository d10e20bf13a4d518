"""Presidio's recognizers and the optional spaCy model. Slow to import, so that waits until needed.

The recognizers are called directly: Presidio's engine would load, or download, a language model.
"""

import importlib.util
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from catalog_pipeline.detect.findings import Span
from catalog_pipeline.detect.identifiers import digits_of
from catalog_pipeline.detect.rulebook import rules
from catalog_pipeline.model.errors import ConfigError

_LEAST_SCORE = 0.3
_LEAST_PHONE_DIGITS = 9  # shorter valid numbers exist, but so do dates and amounts
_PERSON_LABELS = ("PERSON", "PER")


def recognizes(recognizer: str, value: str) -> bool:
    return any(end - start == len(value) for start, end in _search(recognizer, value))


def presidio_spans(text: str) -> Iterator[Span]:
    if not digits_of(text):
        return
    for recognizer, name in rules("values")["presidio"].items():
        for start, end in _search(recognizer, text):
            digits = len(digits_of(text[start:end]))
            if digits >= (_LEAST_PHONE_DIGITS if name == "PHONE" else 1):
                yield Span(start, end, name)


def _search(name: str, text: str) -> list[tuple[int, int]]:
    recognizer = _recognizer(name)
    found = recognizer.analyze(text, recognizer.supported_entities, None)
    places = [(result.start, result.end) for result in found if result.score >= _LEAST_SCORE]
    return [(start + text[start].isspace(), end) for start, end in places]


@cache
def _recognizer(name: str) -> Any:
    from presidio_analyzer import predefined_recognizers

    return getattr(predefined_recognizers, name)()


class LanguageModel:
    """An installed spaCy model, or one in a folder. It finds names that no dictionary has."""

    def __init__(self, name: str) -> None:
        installed = name.isidentifier() and importlib.util.find_spec(name) is not None
        if not installed and not Path(name).is_dir():
            raise ConfigError(
                f"the spaCy model '{name}' is neither installed nor a folder; none is downloaded"
            )
        import spacy

        try:
            self._read = spacy.load(name)
        except (OSError, ValueError, AttributeError) as error:
            raise ConfigError(f"cannot load the spaCy model '{name}': {error}") from None

    def names(self, text: str) -> Iterator[Span]:
        step = self._read.max_length
        for at in range(0, len(text), step):
            for entity in self._read(text[at : at + step]).ents:
                if entity.label_ in _PERSON_LABELS:
                    yield Span(at + entity.start_char, at + entity.end_char, "FULL_NAME")
