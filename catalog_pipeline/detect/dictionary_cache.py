"""Keeps the dictionaries in the user's cache folder, since gathering them from Faker takes half a second."""

import hashlib
import importlib.util
import os
import stat
import tempfile
import unicodedata
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path

Words = frozenset[str]

_APPLICATION = "catalog-pipeline"
_NO_CACHE = (OSError, RuntimeError)  # the user may have no folder to write to, or no home at all
_OWN_SOURCES = ("dictionaries.py", "folded_text.py", "rulebook.py", "rules/dictionaries.toml")


def cached_on_disk(gather: Callable[..., Words]) -> Callable[..., Words]:
    """Cache a function of some texts in memory and in a file. A damaged or doubtful file is made again."""

    @wraps(gather)
    def load(*arguments: str) -> Words:
        from platformdirs import user_cache_path

        name = f"{_folder_name()}/{'-'.join([gather.__name__, *arguments])}"
        with suppress(*_NO_CACHE, zlib.error):
            title, *lines = _read(user_cache_path(_APPLICATION) / name).split("\n")
            if title == name:  # else someone has moved the file here
                return frozenset(lines)
        words = gather(*arguments)
        with suppress(*_NO_CACHE):
            _write(user_cache_path(_APPLICATION) / name, "\n".join([name, *sorted(words)]))
        return words

    return cache(load)


@cache
def _folder_name() -> str:
    """Return a name that changes with all that the words depend on. Faker's first file states its version."""
    faker = importlib.util.find_spec("faker")
    if faker is None or faker.origin is None:
        raise ModuleNotFoundError("No module named 'faker'")
    sources = [Path(faker.origin), *(Path(__file__).parent / name for name in _OWN_SOURCES)]
    digest = hashlib.sha256(b"".join([unicodedata.unidata_version.encode(), *map(Path.read_bytes, sources)]))
    return f"dictionaries-{digest.hexdigest()[:16]}"


def _read(path: Path) -> str:
    """Return a file's text, or none if another user could have chosen it."""
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:  # a named pipe would block
        status = os.fstat(file.fileno())
        is_trusted = status.st_uid in (os.geteuid(), 0) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
        return zlib.decompress(file.read()).decode() if is_trusted and stat.S_ISREG(status.st_mode) else ""


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, temporary = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(zlib.compress(text.encode(), level=1))
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)
