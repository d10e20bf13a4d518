"""A dataset's `read` settings."""

from pydantic import Field

from catalog_pipeline.workspace.config.section import Section


class ReadConfig(Section):
    delimiter: str | None = None
    quote: str | None = None
    encoding: str | None = None
    header: bool | None = None
    escape: str | None = None
    footer_rows: int | None = Field(default=None, ge=0)
    skip_rows: int | None = Field(default=None, ge=0)
    header_rows: int | None = Field(default=None, ge=0)
    trust_rows: bool | None = None
    day_first: bool | None = None
    decimal_comma: bool | None = None
    records: str | None = None
    maps: list[str] | None = None
    schema_file: str | None = None
    message: str | None = None
