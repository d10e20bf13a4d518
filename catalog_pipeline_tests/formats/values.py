"""Types and values for tests, and a codec run over bytes in memory."""

import io
from dataclasses import replace
from datetime import UTC

from hypothesis import strategies as st

from catalog_pipeline.model.batches import ValueEvents
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline_tests.formats.trees import OPTIONS


def of(kind, **details):
    return EventType(Kind(kind), **details)


def array(item):
    return of("array", item=item)


def record(**members):
    return of("record", members=members)


_SCALARS = [
    (of("string"), st.text(max_size=5)),
    (of("int32"), st.integers(-(2**31), 2**31 - 1)),
    (of("int64"), st.integers(-(2**63), 2**63 - 1)),
    (of("float32"), st.floats(width=32, allow_nan=False)),
    (of("float64"), st.floats(allow_nan=False)),
    (of("boolean"), st.booleans()),
    (of("bytes"), st.binary(max_size=5)),
    (of("enum", symbols=("ON", "OFF")), st.sampled_from(["ON", "OFF"])),
    (of("timestamp"), st.datetimes(timezones=st.just(UTC))),
    (of("timestamp", zoned=False), st.datetimes()),
    (of("date"), st.dates()),
    (of("time"), st.times()),
    (of("decimal", precision=30, scale=4), st.decimals(-(10**25), 10**25, places=4)),
    (of("decimal", scale=0), st.decimals(-(10**25), 10**25, places=0)),
]


def _holding(inner):
    def records(members):
        types = {name: type for name, (type, _) in members.items()}
        return record(**types), st.fixed_dictionaries({name: each for name, (_, each) in members.items()})

    return st.one_of(
        inner.map(lambda each: (array(each[0]), st.lists(each[1], max_size=3))),
        inner.map(lambda each: (of("map", item=each[0]), st.dictionaries(st.text(), each[1], max_size=2))),
        inner.map(lambda each: (replace(each[0], nullable=True), st.none() | each[1])),
        st.dictionaries(st.sampled_from("abcdef"), inner, min_size=1).map(records),
    )


def typed_values():
    """A type, and some values of it."""
    types = st.recursive(st.sampled_from(_SCALARS), _holding, max_leaves=8)
    return types.flatmap(lambda each: st.tuples(st.just(each[0]), st.lists(each[1], max_size=3)))


class Read:
    """A file's events. Without a type, it is inferred."""

    def __init__(self, kind, data, type=None, schema=None, **options):
        options = replace(OPTIONS, **options)
        self.type = type or kind.infer(lambda: io.BytesIO(data), options)[0]
        codec, self.rejects = kind(self.type, schema, options), []
        self.batches = list(codec.read(lambda: io.BytesIO(data), self.rejects.append))
        self.values = [value for batch in self.batches for value in batch.values()]
        self.reasons = [f"{reject.position}: {reject.error}" for reject in self.rejects]
        self.warnings = codec.warnings


def written(kind, type, values, schema=None, rejects=None):
    def fail(reject):
        raise reject.error

    out, batch = io.BytesIO(), ValueEvents(type, values, range(1, len(values) + 1))
    kind(type, schema, OPTIONS).write([batch], out, fail if rejects is None else rejects.append)
    return out.getvalue()
