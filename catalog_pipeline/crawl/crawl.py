"""The findings of one crawl of a source."""

from dataclasses import dataclass, field
from typing import Any

from catalog_pipeline.crawl.plain_fields import PlainFields
from catalog_pipeline.model.datasets import Dataset, Problem
from catalog_pipeline.sources.part import Part


@dataclass
class Crawl:
    """A crawl's findings. They hold real paths, so they are never logged or stored in the clear."""

    datasets: dict[str, Dataset] = field(default_factory=dict)  # by key
    listing: dict[str, Part] | None = None
    problems: dict[str, Problem] = field(default_factory=dict)  # the first of each part
    warnings: set[Problem] = field(default_factory=set)
    unread: set[str] = field(default_factory=set)  # keys of datasets with a part that could not be read
    refused_folders: set[str] = field(default_factory=set)  # nothing in them may be read or published
    unopened: set[str] = field(default_factory=set)  # the containers whose members could not be listed
    complete: bool = True  # the listing shows all that is there
    is_doubtful: bool = False  # something failed that may not be the fault of a part
    # What was learnt of a file, by its mark: its schema, a container's members, or None for JSON data.
    schemas: dict[bytes, Any] = field(default_factory=dict)
    plain: dict[str, PlainFields] = field(default_factory=dict)  # by dataset key, after a full pass

    def has_read(self, key: str) -> bool:
        """Tell whether all parts of the dataset could be read."""
        return self.complete and key not in self.unread
