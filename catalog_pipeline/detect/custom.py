"""Classifications that users define."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from catalog_pipeline.detect.findings import Span, Verdict
from catalog_pipeline.detect.folded_text import fold
from catalog_pipeline.detect.samples import Sample
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.paths import FieldPath, show_path

_LEAST_SHARE = 0.3
_ONE_SIGN, _BOTH_SIGNS = 0.95, 1.0


@dataclass(frozen=True)
class CustomClassification:
    """A user's classification. A field has it if its name matches, or enough of its values do."""

    name: str
    name_pattern: str | None = None  # searched for in the field's name and its dotted path, in any case
    value_pattern: str | None = None  # matches a whole value
    words: Sequence[str] = ()  # whole values, in any case


class CustomRule:
    def __init__(self, given: CustomClassification) -> None:
        if not (given.name_pattern or given.value_pattern or given.words):
            raise ConfigError(f"classification {given.name} needs a name_pattern, a value_pattern or words")
        self.name = given.name
        self._names = self._compiled("name_pattern", given.name_pattern, re.I)
        self._values = self._compiled("value_pattern", given.value_pattern)
        self._words = {fold(word.strip()) for word in given.words}
        longest_first = sorted(filter(None, given.words), key=len, reverse=True)
        self._words_in_text = self._compiled("words", "|".join(map(re.escape, longest_first)), re.I)

    def _compiled(self, key: str, pattern: str | None, flags: int = 0) -> re.Pattern[str] | None:
        try:
            return re.compile(pattern, flags) if pattern else None
        except re.error as error:
            raise ConfigError(
                f"{key} of classification {self.name} is no regular expression: {error}"
            ) from None

    def verdict(self, path: FieldPath, sample: Sample) -> Verdict | None:
        evidence = []
        if self._names and any(map(self._names.search, (*path[-1:], show_path(path)))):
            evidence.append(f"name matches the pattern of {self.name}")
        if share := sample.share(self._matches, _LEAST_SHARE):
            evidence.append(f"{share:.0%} of sampled values match the rule for {self.name}")
        score = _BOTH_SIGNS if len(evidence) > 1 else _ONE_SIGN
        return Verdict(self.name, score, tuple(evidence)) if evidence else None

    def _matches(self, value: str) -> bool:
        return bool(self._values and self._values.fullmatch(value)) or fold(value) in self._words

    def spans(self, text: str) -> Iterator[Span]:
        for pattern in filter(None, (self._values, self._words_in_text)):
            for match in pattern.finditer(text):
                start, end = match.span()
                if match[0] and not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
                    yield Span(start, end, self.name)
