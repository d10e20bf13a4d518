"""The settings of an HTTP source: its credentials, files and endpoints. No repr shows a credential."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from catalog_pipeline.model.paths import FieldPath

MAX_PAGES = 10_000


@dataclass(frozen=True)
class Access:
    login: tuple[str, str] | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    timeout: float = 20
    retries: int = 3
    concurrency: int = 8


@dataclass(frozen=True)
class Paging:
    type: str = "link"  # or none, next_url, cursor, page, offset
    param: str = ""  # the query parameter that takes the cursor, page number or offset
    start: int = 0
    # Places in a page's body.
    next: FieldPath | None = None
    last_record: FieldPath | None = None  # instead of `next`: the cursor's place in the last record
    more: FieldPath | None = None
    total: FieldPath | None = None
    total_pages: FieldPath | None = None
    max_pages: int = MAX_PAGES


@dataclass(frozen=True)
class Endpoint:
    path: str = field(repr=False)  # relative to the source's URL
    params: Mapping[str, str] = field(default_factory=dict, repr=False)
    records: FieldPath | None = None
    paging: Paging = Paging()


@dataclass(frozen=True)
class HttpSettings:
    access: Access = Access()
    params: Mapping[str, str] = field(default_factory=dict, repr=False)
    files: Mapping[str, str] = field(default_factory=dict, repr=False)  # by name, a relative or whole URL
    endpoints: Mapping[str, Endpoint] = field(default_factory=dict)
