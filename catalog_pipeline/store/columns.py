"""Column types that give back what they were given, alike in both databases."""

import re
from datetime import UTC, datetime

import sqlalchemy as sa

# Unicode reserves this character for a program's own use.
_ESCAPE = "\ufdd0"
_ESCAPED = re.compile(f"{_ESCAPE}([0-9a-f]{{4}})")
_UNFIT = {
    "sqlite": re.compile(f"[{_ESCAPE}\ud800-\udfff]"),
    "postgresql": re.compile(f"[{_ESCAPE}\ud800-\udfff\0]"),
}


def escaped(texts: list[str | None], dialect: str) -> list[str | None]:
    """Return the texts as `Text` stores them."""
    unfit, whole = _UNFIT[dialect], "".join(filter(None, texts))
    if (whole.isascii() and "\0" not in whole) or not unfit.search(whole):
        return texts
    return [text and unfit.sub(lambda found: f"{_ESCAPE}{ord(found[0]):04x}", text) for text in texts]


class Text(sa.TypeDecorator[str]):
    """Text that escapes what a file's names may hold and a database refuses: lone surrogates and NUL."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return escaped([value], dialect.name)[0]

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        if value is None or _ESCAPE not in value:
            return value
        return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value)


class Utc(sa.TypeDecorator[datetime]):
    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)
