"""Writes a count with its noun in the singular or plural."""


def counted(count: int, one: str, many: str = "") -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"
