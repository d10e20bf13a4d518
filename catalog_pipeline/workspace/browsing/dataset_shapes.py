"""The JSON of a dataset's page and of the overview. Times are ISO 8601, in UTC."""

from typing import Literal

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from catalog_pipeline.workspace.browsing.shapes import (
    Count,
    DatasetSummary,
    FieldFacts,
    Issue,
    Reference,
    Treatment,
)


class FieldNode(FieldFacts):
    name: str
    depth: int  # 0 at the top. Each record is followed by what it holds
    is_leaf: bool
    description: str | None
    tags: dict[str, str]
    masks: dict[str, Treatment]  # by target


class ColumnEdge(TypedDict):
    source: str
    copy: str
    action: str
    mask: str | None


class Copy(TypedDict):
    target: str
    state: Literal["current", "outdated", "missing"]  # outdated: the dataset has changed since
    at: str | None
    why_not: str | None
    files: int
    failed: int
    records: int
    columns: list[ColumnEdge]  # by today's verdicts and masks


class CheckResult(TypedDict):
    name: str
    passed: bool
    message: str


class DatasetPage(TypedDict):
    summary: DatasetSummary
    removed: bool
    changed_at: str
    files: list[str]  # the first of them
    file_count: int
    rows: int
    sampled: bool
    schema_version: int | None
    mapping_version: int | None
    lineage_version: int | None
    documentation: str | None
    resources: list[str]  # as a schema's author wrote them: not all are safe as links
    tags: list[str]
    custom_tags: dict[str, str]
    checks: list[CheckResult]
    issues: list[Issue]
    fields: list[FieldNode]
    copies: list[Copy]  # one for each target
    references: list[Reference]
    referenced_by: list[Reference]  # from the first 200 datasets


class Totals(TypedDict):
    datasets: int
    fields: int
    personal_datasets: int
    personal_fields: int
    awaiting_review: int
    issues: int


class Source(Totals):
    name: str
    kind: Literal["files", "topics", "registry"]
    last_run: str | None


class Masked(TypedDict):
    source: str
    target: str
    at: str | None  # None if it has not run
    datasets: int
    files: int
    records: int
    masked_fields: int
    failed: int


class Failure(TypedDict):
    kind: Literal["check", "quality", "run", "file", "copy", "registry", "mapping", "pipeline"]
    source: str  # or the pipeline
    dataset: str | None
    place: str  # the check, mapping, job, file or target
    message: str


class Overview(TypedDict):
    totals: Totals
    sources: list[Source]
    classifications: list[Count]  # of the personal fields, the most frequent first
    datasets: list[DatasetSummary]  # those with the most personal fields
    masked: list[Masked]
    review: list[Count]  # by reason
    failures: list[Failure]  # the first few of each kind
    failure_count: int
