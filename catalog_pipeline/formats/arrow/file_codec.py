"""The base of the codecs whose files carry their own schema, and whose payload is a file of one row."""

import io
from abc import abstractmethod
from typing import Any

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.codec import Codec
from catalog_pipeline.model.batches import ValueEvents, raise_error
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.schemas.conversions import refuse


class FileCodec(Codec):
    language = None
    carries_schema = True

    @abstractmethod
    def count_rows(self, opener: Opener) -> int: ...

    def decode(self, payload: bytes) -> Any:
        try:
            if (rows := self.count_rows(lambda: io.BytesIO(payload))) != 1:
                refuse(f"a payload is a file of one row, but this has {rows}")
            (batch,) = self.read(lambda: io.BytesIO(payload), raise_error)
        except InvalidEventError:
            raise
        except InputError as error:
            refuse(str(error))
        return batch.values()[0]

    def encode(self, value: Any) -> bytes:
        self.write([ValueEvents(self.type, [value], [1])], out := io.BytesIO(), raise_error)
        return out.getvalue()
