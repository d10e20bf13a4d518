"""Tells four-part versions from IP addresses, which one value alone cannot."""

import re
from collections import Counter

from catalog_pipeline.detect.samples import Sample

# Addresses spread over all of their first three parts, while versions count up from zero.
_SMALL = re.compile(r"[0-3]?\d\.[0-2]?\d\.[0-2]?\d\.\d+")
_PRIVATE = "10."
_NEARLY_ALL = 0.9


def are_versions(sample: Sample) -> bool:
    """Return whether the values are small four-part numbers, and no hosts of a private network."""
    numbers = [text for text in sample.counts if text.count(".") == 3 or ":" in text]
    small = list(filter(_SMALL.fullmatch, numbers))
    if not small or len(small) < _NEARLY_ALL * len(numbers):
        return False
    if sum(text.startswith(_PRIVATE) for text in small) < _NEARLY_ALL * len(small):
        return True
    # Hosts are many, or share their subnets. Releases are few, and most differ before their last part.
    subnets = Counter(text.rpartition(".")[0] for text in small)
    return sample.is_handful and 2 * len(subnets) > len(small) > 1
