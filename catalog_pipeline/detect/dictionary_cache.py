"""Keeps the dictionaries in the user's cache folder, since gathering them from Faker takes half a second."""

import hashlib
import importlib.util
import tempfile
import unicodedata
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path

Words = frozenset[str]

_OWN_SOURCES = ("dictionaries.py", "folded_text.py", "rulebook.py", "rules/dictionaries.toml")


def cached_on_disk(gather: Callable[..., Words]) -> Callable[..., Words]:
    """Cache a function of some texts in memory and in a file. A damaged file is made again."""

    @wraps(gather)
    def load(*arguments: str) -> Words:
        from platformdirs import user_cache_path

        path = user_cache_path("catalog-pipeline") / _folder_name() / "-".join([gather.__name__, *arguments])
        with suppress(OSError, zlib.error):
            return frozenset(zlib.decompress(path.read_bytes()).decode().split("\n"))
        words = gather(*arguments)
        with suppress(OSError):  # The user may have no folder to write to.
            _write(path, zlib.compress("\n".join(sorted(words)).encode(), level=1))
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


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(data)
    Path(file.name).replace(path)
