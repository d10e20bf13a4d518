"""What a mask may depend on besides the value."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import pyarrow as pa

from catalog_pipeline.masks.cipher import Cipher
from catalog_pipeline.masks.key import MaskKey


@dataclass(frozen=True)
class Context:
    key: MaskKey
    locale: str
    day_first: bool = False
    decimal_comma: bool = False

    def cipher(self, family: str) -> Cipher:
        """Return the cipher of a family of masks, which agree on a value whatever its classification."""
        return _cipher(self.key, family)


# A mask takes text without nulls or blanks, and returns null for a value that does not fit it.
Mask = Callable[[pa.Array, Context], pa.Array]


@lru_cache(maxsize=256)
def _cipher(key: MaskKey, family: str) -> Cipher:
    return Cipher(key.derive(f"mask/{family}"))
