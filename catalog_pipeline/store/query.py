"""What a search asks for."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from catalog_pipeline.model.errors import ConfigError

MOST_SOUGHT, LONGEST_QUERY = 200, 5000  # words and characters, all told


@dataclass(frozen=True)
class Query:
    """The conditions that a match must all meet. Letter case counts only in a source's or target's name."""

    # Each word is a part of a name, a description, an owner or a tag's value, or names a classification.
    text: str = ""
    classification: str | None = None  # of the field, or of values inside it
    pii: bool | None = None
    min_score: float = 0
    owner: str | None = None  # one of its dataset's owners, whole
    tag: str | None = None  # a plain tag, or a custom one as KEY=VALUE, or as KEY= for any value
    source: str | None = None
    # Whole values, on the field or its dataset. If a tag of sentences has no such value, words in one.
    custom_tags: Mapping[str, str] = field(default_factory=dict)
    awaits_review: bool = False
    why: str | None = None  # for this reason
    # The index knows no masks, since they follow from `catalog.yaml`. Its caller applies these two.
    mask: str | None = None  # "masked", "clear" or a method
    target: str | None = None

    @property
    def is_about_fields(self) -> bool:
        """Tell whether it has a filter that only a field with values can meet."""
        filters = self.classification, self.min_score, self.awaits_review, self.why, self.mask
        return self.pii is not None or any(filters)

    @property
    def is_about_datasets(self) -> bool:
        """Tell whether it seeks only things that a dataset itself may have."""
        return any((self.text.strip(), self.owner, self.tag, self.custom_tags)) and not self.is_about_fields

    def check_size(self) -> None:
        """Raise ConfigError if it has more conditions than a database takes."""
        texts = [self.text, self.owner, self.tag, *self.custom_tags, *self.custom_tags.values()]
        sought = " ".join(filter(None, texts))
        if len(sought) > LONGEST_QUERY or len(sought.split()) + len(self.custom_tags) > MOST_SOUGHT:
            raise ConfigError(f"a search has at most {MOST_SOUGHT} words and {LONGEST_QUERY:,} characters")
