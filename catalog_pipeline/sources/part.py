"""A part of a source: a file, a topic, a table, or a member of a container."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import xxhash

from catalog_pipeline.formats.container import Member
from catalog_pipeline.formats.packing import is_encrypted
from catalog_pipeline.sources.files.lake_tables import LakeTable


@dataclass(frozen=True)
class Part:
    """One piece of a dataset, as a listing found it. Each part gets a masked copy of its own.

    A container is listed too, though only its members belong to datasets. Their copies lie in its copy.
    """

    path: str  # relative to the source, with forward slashes
    size: int = 0
    modified: float | None = None
    stamp: str | None = None  # differs whenever the content does; without one, the part is read every time
    table: LakeTable | None = None  # the lake table that holds it
    has_namesake: bool = False  # it is encrypted, and another file has the name that it has once decrypted

    container_format: str | None = None  # if it is a container; empty if that could not be told
    is_folder: bool = False
    files: tuple[str, ...] = ()  # a container's companions by their endings, or a folder's files
    consulted: tuple["Part", ...] = ()  # the files beside a container that it is read with

    container: "Part | None" = None  # that holds it
    member: Member | None = field(default=None, hash=False)  # what that container says of it

    @property
    def mark(self) -> bytes | None:
        """Hash the path and the stamp. The hash has no key, so it is only stored encrypted."""
        return None if self.stamp is None else xxhash.xxh3_128_digest(ascii((self.path, self.stamp)).encode())

    @property
    def is_data(self) -> bool:
        """Return whether it may be read as a part of a dataset, or as a schema."""
        return self.container_format is None and not (self.table or (self.member and self.member.refusal))

    @property
    def table_format(self) -> str | None:
        """Return the format in which a sheet or a table is read, or None for a file."""
        return self.member.format if self.member else None

    @property
    def is_encrypted(self) -> bool:
        return is_encrypted(self.path) and not (self.table_format or self.is_folder)

    @property
    def outermost(self) -> "Part":
        """Return the part that lies in the source itself, and holds or is this one."""
        return self.container.outermost if self.container else self

    def outwards(self) -> Iterator["Part"]:
        """Yield this part, and then each container around it."""
        yield self
        if self.container:
            yield from self.container.outwards()
