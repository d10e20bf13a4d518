"""Opens the containers of a location, and the members in them."""

import io
import posixpath
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import xxhash

from catalog_pipeline.detect.lexicon import SCREEN
from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.container import Container, Original
from catalog_pipeline.formats.registry import container_class
from catalog_pipeline.model.errors import ChangedError
from catalog_pipeline.sources.files.hidden_words import HiddenWords
from catalog_pipeline.sources.files.location import Location
from catalog_pipeline.sources.files.path_names import PathNames
from catalog_pipeline.sources.part import Part

# Datasets are read one by one, so each day's container is needed again and again. The latest stay open.
_FEWEST_KEPT, _MOST_KEPT, _MOST_KEPT_BYTES = 4, 128, 256 << 20


class Containers:
    def __init__(self, location: Location, names: Callable[[], PathNames]) -> None:
        self._location, self._names = location, names
        self._hidden = HiddenWords()  # in the names of fields, when the kept containers were opened
        self._kept: dict[tuple[str, str | None], Container] = {}  # the least recently used is first

    def get(self, part: Part) -> Container:
        key, names = (part.path, part.stamp), self._names()
        if names.hidden.in_fields != self._hidden:
            self._kept, self._hidden = {}, names.hidden.in_fields
        if found := self._kept.pop(key, None):
            self._kept[key] = found
            return found
        kind = container_class(str(part.container_format))
        found = self._kept[key] = kind(self._original(part), SCREEN, names.is_personal)
        while len(self._kept) > _FEWEST_KEPT and self._holds_too_much():
            del self._kept[next(iter(self._kept))]
        return found

    @contextmanager
    def open(self, part: Part) -> Iterator[BinaryIO]:
        """Open the unpacked bytes of a file or a member."""
        if not (part.container and part.member):
            with self._location.open(part.path) as stream:
                yield stream
            return
        name = "" if part.table_format else part.path  # a table's name says nothing of its bytes
        with self._location.unpacked(partial(self.open_stored, part), name, part.container.stamp) as plain:
            yield plain

    def open_stored(self, part: Part) -> AbstractContextManager[BinaryIO]:
        if part.container and part.member:
            return self.get(part.container).open(part.member.name)
        return self._location.open_stored(part.path)

    def with_files(self, part: Part) -> Part:
        """Return an outermost container with its companions or its folder's files, and the stamp of all."""
        if part.is_folder:
            files = self._location.everything_in(part.path)
            every = [*files.values()]
        else:
            endings = container_class(str(part.container_format)).companions
            found = {ending: self._location.find(part.path + ending) for ending in endings}
            files = {ending: each for ending, each in found.items() if each}
            every = [part, *(each for each in files.values() if each.size)]
        if not (files or part.consulted):
            return part
        stamps = [each.stamp for each in (*every, *part.consulted)]
        return replace(
            part,
            size=sum(each.size for each in every),
            modified=max(each.modified or 0 for each in every) or None,
            stamp=None if None in stamps else xxhash.xxh3_128_hexdigest(ascii(stamps).encode()),
            files=tuple(files),
        )

    def has_changed(self, part: Part) -> bool:
        """Tell whether an outermost container was written to after it was listed."""
        now = part if part.is_folder else self._location.info(part.path)
        consulted = tuple(self._location.info(each.path) for each in part.consulted)
        now = self.with_files(replace(now, container_format=part.container_format, consulted=consulted))
        return part.stamp is not None and now.stamp != part.stamp

    def _holds_too_much(self) -> bool:
        size = sum(each.original.size for each in self._kept.values())
        return len(self._kept) > _MOST_KEPT or size > _MOST_KEPT_BYTES

    def _original(self, part: Part) -> Original:
        name, opener = posixpath.basename(part.path), partial(self.open, part)
        files = {each: partial(self.open, _file_of(part, each)) for each in part.files}
        files |= {posixpath.basename(each.path): partial(self.open, each) for each in part.consulted}
        place = self._location.folder / ("" if part.path == "." else part.path)
        path = place if isinstance(place, Path) and not part.container else None
        if part.is_folder:
            return Original(place.name, opener, part.size, path, files, place.as_posix())
        with opener() as stream:
            if path and isinstance(stream, io.BufferedReader):
                return Original(name, opener, part.size, path, files)
            spooled = _spooled(stream)
        if not part.container and self.has_changed(part):
            raise ChangedError
        return Original(name, spooled, part.size, None, files)


def _file_of(container: Part, name: str) -> Part:
    """Return a companion of a container, or a file in its folder."""
    if container.is_folder:
        return Part(posixpath.normpath(f"{container.path}/{name}"))
    member = container.member and replace(container.member, name=container.member.name + name)
    return Part(container.path + name, container=container.container, member=member)


def _spooled(stream: BinaryIO) -> Opener:
    from catalog_pipeline.sources.files.spool import Spool

    return Spool(stream).open
