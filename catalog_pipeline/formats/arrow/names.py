"""Names for the columns of a table."""

from collections import Counter
from collections.abc import Sequence

from catalog_pipeline.model.paths import DOCUMENT


def unique_names(names: Sequence[str]) -> list[str]:
    """Return distinct names: a blank one in third place becomes `column3`, and a repeat `name_2`."""
    stated = set(names)
    taken = {DOCUMENT}
    repeats: Counter[str] = Counter()
    unique = []
    for at, name in enumerate(names):
        stem = candidate = name or f"column{at + 1}"
        while candidate in taken or (candidate != name and candidate in stated):
            repeats[stem] += 1
            candidate = f"{stem}_{repeats[stem] + 1}"
        taken.add(candidate)
        unique.append(candidate)
    return unique
