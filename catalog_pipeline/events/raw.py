"""RAW payloads, as filters and statistics see them."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from catalog_pipeline.formats.arrow.text import to_text
from catalog_pipeline.model.events import Events
from catalog_pipeline.model.types import EventType, Kind

TEXT_TYPE = EventType(Kind.RECORD, members={"payload": EventType(Kind.STRING)})


class RawText(Events):
    """Raw payloads with one column, which reads them as UTF-8. The payloads themselves do not change."""

    def __init__(self, payloads: Events) -> None:
        self.payloads, self.type, self.positions = payloads, TEXT_TYPE, payloads.positions

    def values(self) -> list[Any]:
        return self.payloads.values()

    def table(self, names: Sequence[str] | None = None) -> pa.Table:
        return pa.table({"payload": to_text(self.payloads.table()[0].combine_chunks())})

    def where(self, keep: pa.Array) -> "RawText":
        return RawText(self.payloads.where(keep))
