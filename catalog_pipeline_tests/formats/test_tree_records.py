"""Python dicts from a user's own flow."""

from copy import deepcopy
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import numpy as np
import pytest

from catalog_pipeline.formats.tree.chunk import RecordsChunk
from catalog_pipeline.model.errors import InputError
from catalog_pipeline_tests.formats.trees import OPTIONS, columns, mask


@pytest.mark.parametrize(
    ("old", "kind", "shown", "text", "new", "placeholder"),
    [
        ("a", "string", "a", "b", "b", "?"),
        (7, "integer", "7", "8", 8, 0),
        (np.int64(7), "integer", "7", "8.0", 8, 0),
        (1.5, "float", "1.5", "2.5", 2.5, 0.0),
        (True, "boolean", "true", "false", False, False),
        (Decimal("1.10"), "decimal", "1.10", "2.20", Decimal("2.20"), Decimal(0)),
        (date(1988, 7, 4), "date", "1988-07-04", "1990-01-02", date(1990, 1, 2), date(1970, 1, 1)),
        (time(9, 30), "time", "09:30:00", "10:00:00", time(10), time(0)),
        (
            datetime(1988, 7, 4, tzinfo=UTC),
            "timestamp",
            "1988-07-04T00:00:00+00:00",
            "1990-01-02T03:00:00",
            datetime(1990, 1, 2, 3, tzinfo=UTC),
            datetime(1970, 1, 1, tzinfo=UTC),
        ),
        (b"a\xff", "bytes", "a\uf7ff", "b", b"b", b"?"),
        (UUID(int=1), "string", str(UUID(int=1)), str(UUID(int=2)), UUID(int=2), UUID(int=0)),
    ],
)
def test_text_goes_back_into_the_type(old, kind, shown, text, new, placeholder):
    chunk = RecordsChunk([{"fits": old, "unfit": old}, {"fits": None}], OPTIONS)
    assert chunk.leaves()["fits",].type == kind
    assert columns(chunk)["fits"] == [shown, None]
    mask(chunk, {"fits": text, "unfit": "?"})
    assert chunk.values == [{"fits": new, "unfit": placeholder}, {"fits": None}]
    assert type(chunk.values[0]["fits"]) is type(new)


def test_the_callers_objects_are_left_alone():
    shared = {"mail": "a"}
    records = [{"to": (shared, shared), "seen": {"Ivo Brandl": 1}}]
    before = deepcopy(records)
    chunk = mask(RecordsChunk(records, OPTIONS), {"to.mail": lambda old: old + "!", "seen.#key": "x"})
    assert chunk.values == [{"to": [{"mail": "a!"}, {"mail": "a!"}], "seen": {"x": 1}}]
    assert records == before


def test_a_record_that_holds_itself_is_refused():
    record = {}
    record["self"] = record
    with pytest.raises(InputError, match="nested more than"):
        RecordsChunk([record], OPTIONS)
