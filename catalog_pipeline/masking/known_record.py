"""The record of the known values that a source's copies were masked for.

It lies beside the receipts, as encrypted hashes. With it, a copy that is made again keeps those masks after
the values have left the source.
"""

import io
import json

import numpy as np

from catalog_pipeline.masks import MaskKey
from catalog_pipeline.people.known_values import KnownValues, Origin
from catalog_pipeline.workspace.state_cipher import Sealer

_PURPOSE = "known values"


def to_record(values: KnownValues, key: MaskKey) -> bytes:
    out, described = io.BytesIO(), json.dumps({"origins": values.origins, "counts": values.counts})
    np.savez(out, hashes=values.hashes, origin_numbers=values.origin_numbers, described=described)
    return Sealer(key, _PURPOSE).seal(out.getvalue(), b"")


def from_record(record: bytes | None, key: MaskKey) -> KnownValues:
    """Return the recorded values. A record that is missing or damaged has none."""
    if (plain := Sealer(key, _PURPOSE).open(record, b"")) is None:
        return KnownValues.of([])
    arrays = np.load(io.BytesIO(plain))
    described = json.loads(arrays["described"].item())
    origins = [Origin(kind, dataset, tuple(path)) for kind, dataset, path in described["origins"]]
    return KnownValues(arrays["hashes"], arrays["origin_numbers"], origins, described["counts"])
