"""Types, values and codecs for the tests of events in Avro, CSV and Parquet."""

import io
from dataclasses import replace
from datetime import UTC

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.model.batches import ValueEvents, raise_error
from catalog_pipeline.model.types import EventType, Kind

SEEDED = settings(
    derandomize=True, deadline=None, database=None, max_examples=25, suppress_health_check=list(HealthCheck)
)


def of(kind, **details):
    return EventType(Kind(kind), **details)


def maybe(type):
    return replace(of(type) if isinstance(type, str) else type, nullable=True)


def record(**members):
    return of("record", members={name: of(m) if isinstance(m, str) else m for name, m in members.items()})


EVERYTHING = record(
    id="int64",
    **{kind: maybe(kind) for kind in ("string", "int32", "float32", "float64", "boolean", "bytes")},
    **{kind: maybe(kind) for kind in ("timestamp", "date", "time")},
    local=maybe(of("timestamp", zoned=False)),
    state=maybe(of("enum", symbols=("NONE", "on hold", "NA"))),
    price=maybe(of("decimal", precision=9, scale=2)),
    tiny=maybe(of("decimal", precision=50, scale=12)),
    stops=maybe(of("array", item=maybe(record(at="timestamp", note=maybe("string"))))),
    counts=maybe(of("map", item=of("array", item=of("int32")))),
)
_SCALARS = {
    Kind.STRING: st.text(st.sampled_from("ab 1é😀,;\t|\"'\\N\r\n#"), max_size=6),
    Kind.INT32: st.integers(-(2**31), 2**31 - 1),
    Kind.INT64: st.integers(-(2**63), 2**63 - 1),
    Kind.FLOAT32: st.floats(width=32, allow_nan=False),
    Kind.FLOAT64: st.floats(allow_nan=False),
    Kind.BOOLEAN: st.booleans(),
    Kind.BYTES: st.binary(max_size=6),
    Kind.DATE: st.dates(),
    Kind.TIME: st.times(),
}


def values_of(type):
    if type.nullable:
        return st.none() | values_of(replace(type, nullable=False))
    match type.kind:
        case Kind.RECORD:
            return st.fixed_dictionaries({name: values_of(each) for name, each in type.members.items()})
        case Kind.ARRAY:
            return st.lists(values_of(type.item), max_size=2)
        case Kind.MAP:
            return st.dictionaries(_SCALARS[Kind.STRING], values_of(type.item), max_size=2)
        case Kind.ENUM:
            return st.sampled_from(type.symbols)
        case Kind.TIMESTAMP:
            return st.datetimes(timezones=st.just(UTC if type.zoned else None))
        case Kind.DECIMAL:
            most = 10 ** (type.precision - type.scale) - 1
            return st.decimals(-most, most, places=type.scale)
    return _SCALARS[type.kind]


def options(**settings):
    return ReadOptions(lambda text: "@" in text, settings)


def inferred(codec_class, content, **settings):
    return codec_class(
        *codec_class.infer(lambda: io.BytesIO(content), options(**settings)), options(**settings)
    )


def read(codec, content, reject=raise_error):
    return [value for batch in codec.read(lambda: io.BytesIO(content), reject) for value in batch.values()]


def sifted(codec, content):
    """The valid events, and the position and message of each other one."""
    rejects = []
    return read(codec, content, rejects.append), [(each.position, str(each.error)) for each in rejects]


def written(codec, values, reject=raise_error):
    out = io.BytesIO()
    codec.write([ValueEvents(codec.type, values, range(1, len(values) + 1))], out, reject)
    return out.getvalue()
