"""The names of SQL tables as names of files."""

import re
from collections import Counter
from collections.abc import Iterable

# What parts a path, hides a file, marks a partition or is forbidden on Windows.
_UNSAFE = re.compile(r'[\x00-\x1f/\\%=:*?"<>|~]|^\.|^_(?=receipts$)')


def file_names(names: Iterable[str]) -> dict[str, str]:
    """Return a file's name for each of these names. No two differ only in letter case."""
    found, uses = {}, Counter[str]()
    for name in sorted(set(names)):
        safe = _UNSAFE.sub(lambda each: f"%{ord(each[0]):02X}", name) or "%"
        uses[key := safe.casefold()] += 1
        found[name] = safe if uses[key] == 1 else f"{safe}~{uses[key]}"
    return found
