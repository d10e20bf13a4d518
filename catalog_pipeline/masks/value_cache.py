"""Keeps a transform's results for values that recur from chunk to chunk."""

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks.arrays import Transform

_MOST_BYTES = 1 << 16  # each call hashes the cached values anew


class ValueCache:
    """A transform of texts without nulls that remembers the first ones it saw. Threads may share it."""

    def __init__(self, transform: Transform) -> None:
        self._transform = transform
        self._cached = (pa.array([], pa.string()),) * 2

    def __call__(self, values: pa.Array) -> pa.Array:
        known, results = self._cached
        places = pc.index_in(values, known)
        if not places.null_count:
            return results.take(places)
        new = pc.if_else(places.is_null(), values, None).dictionary_encode()
        places = pc.coalesce(places, pc.add(new.indices, pa.scalar(len(known), pa.int32())))
        results = pa.concat_arrays([results, self._transform(new.dictionary)])
        if known.nbytes + new.dictionary.nbytes <= _MOST_BYTES:
            self._cached = pa.concat_arrays([known, new.dictionary]), results
        return results.take(places)
