"""Finds personal values in file and folder names, and hides or masks them."""

from collections.abc import Callable, Collection
from functools import cache, lru_cache
from urllib.parse import quote, unquote

from catalog_pipeline.detect import Detector
from catalog_pipeline.formats.registry import split_name
from catalog_pipeline.model.columns import Column
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field, FieldType, Property
from catalog_pipeline.model.snapshots import NO_VALUES
from catalog_pipeline.sources.files.layout import partition_of

# Gives what stands in a path for a value of this field, or None to leave the value there.
Replace = Callable[[str, Field], str | None]


class PathNames:
    def __init__(self, detector: Detector, personal: Collection[str]) -> None:
        self._detector = detector
        self._personal = personal
        self._spans = lru_cache(maxsize=50_000)(detector.spans)
        self._judged_by_name = lru_cache(self._judge_by_name)
        self._shown = cache(lambda path: self.rewrite(path, None, _label))

    def show(self, path: str, dataset: Dataset | None = None) -> str:
        """Return the path as it may be printed and stored, such as `<EMAIL>.csv`."""
        # Only a partition's folder depends on the dataset.
        return self.rewrite(path, dataset, _label) if "=" in path else self._shown(path)

    def show_name(self, name: str) -> str:
        return self._rewrite_text(name, _label)

    def rewrite(self, path: str, dataset: Dataset | None, replace: Replace) -> str:
        *folders, name = path.split("/")
        folders = [self._rewrite_folder(folder, dataset, replace) for folder in folders]
        stem, suffixes = split_name(name)
        new_name = self._rewrite_text(stem, replace) + suffixes
        if partition_of(name) and not suffixes:
            new_name = self._rewrite_folder(name, dataset, replace)
        # In a name with no suffix, the end of an email address looks like one.
        return "/".join([*folders, self._rewrite_text(name, replace) if new_name == name else new_name])

    def _rewrite_folder(self, folder: str, dataset: Dataset | None, replace: Replace) -> str:
        key, value = partition_of(folder) or ("", None)
        if value is not None:
            node = (dataset.fields.get((key,)) if dataset else None) or self._judged_by_name(key)
            if (new := replace(value, node)) is not None:
                return f"{key}={_escaped(new)}"
        return self._rewrite_text(folder, replace)

    def _rewrite_text(self, text: str, replace: Replace) -> str:
        plain = rewritten = unquote(text)
        for span in reversed(self._spans(plain)):
            new = replace(plain[span.start : span.end], self._field(span.classification))
            if new is not None:
                rewritten = rewritten[: span.start] + new + rewritten[span.end :]
        return text if rewritten == plain else _escaped(rewritten)

    def _judge_by_name(self, key: str) -> Field:
        verdicts = self._detector.classify([Column((key,), FieldType.STRING, NO_VALUES)])
        return self._field(verdicts[(key,)].classification)

    def _field(self, classification: str | None) -> Field:
        verdict = {"classification": classification, "pii": classification in self._personal}
        properties = {name: Property(value, "path") for name, value in verdict.items()}
        return Field((), seen=True, properties=properties)


def _label(_value: str, node: Field) -> str | None:
    return f"<{node.classification or 'PERSONAL'}>" if node.pii else None


def _escaped(text: str) -> str:
    return "".join(quote(character, safe="") if character in "/\\%\0" else character for character in text)
