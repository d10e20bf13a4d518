"""The JSON shapes of search results and lists. Times are ISO 8601, in UTC."""

from typing import Any, Generic, Literal, TypeVar

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from catalog_pipeline.model.datasets import DatasetKind

Item = TypeVar("Item")


class Page(TypedDict, Generic[Item]):
    items: list[Item]
    offset: int
    limit: int
    total: int
    is_total_exact: bool  # else there are more than `total`
    has_more: bool


def page_of(items: list[Item], total: int, offset: int, limit: int, is_exact: bool = True) -> Page[Item]:
    has_more = total > offset + limit or not is_exact
    return Page(
        items=items, offset=offset, limit=limit, total=total, is_total_exact=is_exact, has_more=has_more
    )


class Count(TypedDict):
    value: str
    count: int


class FieldFacts(TypedDict):
    path: str
    type: str
    repeated: bool
    classification: str | None
    pii: bool
    score: float
    evidence: list[str]
    metrics: dict[str, Any]
    properties: dict[str, Any]  # such as description and tags
    decided: dict[str, str]  # for each property that a person set: who, and when
    why: str | None  # it awaits review


class Hit(FieldFacts):
    dataset: str
    source: str
    owners: list[str]


# "none" if there is nothing to mask, and "unknown" if the target cannot be read.
MaskState = Literal["masked", "clear", "none", "unknown"]


class FieldMask(TypedDict):
    """A field's state in one target. It is in the clear if a copy holds it so, or if the next copy would."""

    state: MaskState
    mask: str | None  # the method, or "strays" if the stray values that were sought are masked
    note: str | None  # how the copies differ from `catalog.yaml`, or why nothing is masked


class SearchHit(Hit):
    contains: list[str]  # the classifications of values inside it, in free text or as strays
    masks: dict[str, FieldMask]  # by target; empty for a subject or a topic, which has no copies


class CustomTag(TypedDict):
    key: str
    values: list[Count]  # empty if it is text, or has too many to list
    is_text: bool  # at least half of its values are sentences, so words in them are found too


class Filters(TypedDict):
    """The choices for each filter, with their counts of fields. A dataset without fields counts as one."""

    sources: list[Count]
    owners: list[Count]
    tags: list[Count]
    classifications: list[Count]
    custom_tags: list[CustomTag]
    reasons: list[Count]  # for a review


class DatasetSummary(TypedDict):
    id: str
    source: str
    name: str
    kind: DatasetKind
    format: str
    version: int
    owners: list[str]
    fields: int
    personal_fields: int
    awaiting_review: int
    issues: int
    classifications: list[str]  # of its personal fields


class Issue(TypedDict):
    source: str  # or the registry or pipeline
    dataset: str | None  # None for what failed in a run, such as a broken file
    # "check"; that of a mapping's issue: missing, null, malformed, rejected or error; or that of a `Failure`.
    kind: str
    name: str  # of the check, mapping, job or file
    field: str | None
    message: str


class Treatment(TypedDict):
    action: str  # mask, keep, check, open, examine or hold
    mask: str | None
    reason: str


class Reference(TypedDict):
    dataset: str
    field: str
    to_dataset: str
    to_field: str


class LineageDataset(TypedDict):
    namespace: str
    name: str
    facets: dict[str, Any]
