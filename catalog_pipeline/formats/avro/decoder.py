"""Reads Avro records, for masking and for events alike."""

from functools import cached_property
from typing import Any, NamedTuple

from catalog_pipeline.formats.avro.compiler import FAULTS, TRUNCATED, Compiler, Form, Read, located
from catalog_pipeline.model.events import InvalidEventError
from catalog_pipeline.model.limits import MAX_RECORD_VALUES
from catalog_pipeline.schemas.avro import AvroType
from catalog_pipeline.schemas.conversions import refuse

_RUN_VALUES = 1 << 17


class Run(NamedTuple):
    """A run of consecutive records, with the error that ended it, if any."""

    records: list[Any]
    end: int
    values: int  # counted apart from the size, since nulls and empty records take no bytes
    error: InvalidEventError | None  # of the record at `end`


class Decoder:
    def __init__(self, root: AvroType, form: Form = Form.TYPED) -> None:
        self._root, self._form = root, form

    def payload(self, data: bytes) -> Any:
        records, end, _, error = self.run(data, 0, 1)
        if error:
            self.skip(data, 0)  # damage is the likelier cause, and makes any value look wrong
            raise error
        if end < len(data):
            refuse(f"{len(data) - end} byte(s) follow the end of the value; is the schema the right one?")
        return records[0]

    def run(self, data: bytes, at: int, most: int) -> Run:
        """Read up to `most` records, and stop at the first that is not valid."""
        return _run(self._read, data, at, most)

    def skip(self, data: bytes, at: int, most: int = 1) -> Run:
        """Pass over records, valid or not. Raise if the data does not show where they end."""
        run = _run(self._pass, data, at, most)
        if run.error:
            raise run.error
        return run

    @cached_property
    def _read(self) -> Read:
        return Compiler(self._form).compile(self._root)

    @cached_property
    def _pass(self) -> Read:
        return Compiler(Form.SKIPPED).compile(self._root)


def _run(read: Read, data: bytes, at: int, most: int) -> Run:
    records: list[Any] = []
    left, size, values = [0], len(data), 0
    try:
        for _ in range(most):
            left[0] = MAX_RECORD_VALUES
            record, end = read(data, at, 0, left)
            if end > size:
                refuse(TRUNCATED)
            records.append(record)
            at = end
            if (values := values + MAX_RECORD_VALUES + 1 - left[0]) > _RUN_VALUES:
                break
    except FAULTS as error:
        return Run(records, at, values, located(None, error))
    return Run(records, at, values, None)
