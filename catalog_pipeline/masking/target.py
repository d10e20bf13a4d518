"""A folder of masked copies, here or on a remote store, with their receipts and the id of their key."""

import json
import posixpath
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pydantic
import xxhash

from catalog_pipeline.masking.receipts import Receipt
from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.sources.files.atomic_files import move, remove, removed_on_failure, sync, sync_all
from catalog_pipeline.sources.files.encryption import Recipient
from catalog_pipeline.sources.files.location import RECEIPTS
from catalog_pipeline.sources.files.paths import AnyPath, locate, writable
from catalog_pipeline.sources.files.staging_area import Staging, TakeLock
from catalog_pipeline.sources.files.volumes.base import Entry

_RECEIPT_SUFFIX = ".receipt.json"
_KNOWN_SUFFIX = ".known"
_READERS = 16
_DIGEST_BYTES = 2 << 20

# By copy: the stamp of its receipt's file, and what that held. None stands for a damaged one.
KnownReceipts = dict[str, tuple[str | None, Receipt | None]]


class StoredCopy(NamedTuple):
    """A copy that lies in a target, or one member of a container's copy."""

    receipt: Receipt
    modified: float | None  # when it was written, in seconds since the epoch


class Target:
    """A folder in which copies are published, listed and withdrawn. Making one contacts no store."""

    def __init__(
        self,
        root: AnyPath,
        lock: TakeLock | None = None,
        known: KnownReceipts | None = None,
        recipient: Recipient | None = None,
    ) -> None:
        """Open a target. `lock` keeps other machines out, and `known` caches the receipts that were read."""
        self.root = writable(root)
        self.recipient = recipient  # to whom the copies of encrypted files are encrypted
        self._records = root / RECEIPTS
        self._marker = self._records / "target.json"
        self._staging = Staging(self._records, lock)
        self._known = {} if known is None else known
        self._surveyed: dict[str, str | None] = {}  # the stamps of the files under `_surveyed_folder`
        self._surveyed_folder: str | None = None
        self._digests: dict[tuple[Path, str], str] = {}  # of staged copies, by their paths and stamps

    @property
    def key_id(self) -> str | None:
        """Return the id of the key that the copies here were made with, if there are any."""
        try:
            return str(json.loads(self._marker.read_bytes())["key_id"])
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError):
            raise ConfigError(f"{self._marker} is damaged: restore it, or empty the target") from None

    @contextmanager
    def locked(self, shared: bool = False) -> Iterator[None]:
        """Lock the target: `shared` among batches of different files, or alone to withdraw or rotate."""
        with self._staging.locked(shared):
            try:
                yield
            finally:
                self._surveyed, self._surveyed_folder = {}, None

    def use_key(self, key_id: str, how_to_rotate: str) -> None:
        if self.check_key(key_id, how_to_rotate) is None:
            self.rotate(key_id)

    def check_key(self, key_id: str, how_to_rotate: str) -> str | None:
        """Raise if the target has another key. Return `key_id`, or None if the target has no key yet."""
        if (found := self.key_id) not in (None, key_id):
            raise ConfigError(
                f"the copies in {self.root} were made with key {found}, and this is key {key_id}: "
                f"new copies would not join with them. Use the old key or, to replace all, {how_to_rotate}"
            )
        return found

    def rotate(self, key_id: str) -> int:
        """Adopt a key, withdraw the copies made with any other, and return their number."""
        old = [receipt for receipt in self.receipts() if receipt.key_id != key_id]
        for receipt in old:
            self.withdraw(receipt)
        for path in _stamps(self._records, "") if old else ():
            if path.endswith(_KNOWN_SUFFIX):
                remove(self._records, path)
        self._write(self._marker, json.dumps({"format": 1, "key_id": key_id}))
        return len(old)

    def receipts(self, folder: str = "") -> list[Receipt]:
        """Return the receipts in a folder, reading only those that changed since they were last read."""
        listed = sorted(_stamps(self._records, folder).items())
        stamps = {
            path.removesuffix(_RECEIPT_SUFFIX): stamp
            for path, stamp in listed
            if path.endswith(_RECEIPT_SUFFIX)
        }
        stale = [file for file, stamp in stamps.items() if self._known.get(file, [None])[0] != stamp]
        with ThreadPoolExecutor(_READERS) as readers:
            read = map if isinstance(self.root, Path) else readers.map
            for file, receipt in zip(stale, read(self.receipt, stale), strict=True):
                self._known[file] = stamps[file], receipt
        return [receipt for file in stamps if (receipt := self._known[file][1])]

    def copies(self, folder: str) -> list[StoredCopy]:
        """Return the copies that really lie in a folder. A receipt whose copy was deleted gives none."""
        receipts = self.receipts(folder)
        files = _listed(self.root, folder) if receipts else {}
        stored = ((each, files[each.paths[-1]]) for each in receipts if each.paths[-1] in files)
        return [StoredCopy(part, entry.modified) for each, entry in stored for part in each.parts]

    def survey(self, folder: str) -> list[Receipt]:
        """Return the receipts, and list a remote folder once, so that `holds` needs no further request."""
        if not isinstance(self.root, Path):
            self._surveyed, self._surveyed_folder = _stamps(self.root, folder), posixpath.join(folder, "")
        receipts = self.receipts(folder)
        for old in receipts if isinstance(self.root, Path) else ():
            if not old.output_digests and self.holds(old):  # it is older than digests
                old.output_digests = [copy_digest(self.root / path) for path in old.paths]
                self.record(old)
        return receipts

    def receipt(self, file: str) -> Receipt | None:
        """Return the receipt of one copy, or None if it is missing or damaged."""
        with suppress(FileNotFoundError, pydantic.ValidationError):  # its copy is then made again
            receipt = Receipt.model_validate_json(self._receipt_path(file).read_bytes())
            # A receipt's path decides which copy it is for, so an edited one cannot point elsewhere.
            receipt.file = file
            return receipt
        return None

    def has(self, file: str) -> bool:
        return self._stamp(file) is not None

    def holds(self, receipt: Receipt) -> bool:
        return "|".join(str(self._stamp(path)) for path in receipt.paths) == receipt.output_stamp

    def staged(self) -> AbstractContextManager[Path]:
        """Open a local temporary path to write a copy to."""
        return self._staging.file()

    def staged_folder(self) -> AbstractContextManager[Path]:
        return self._staging.folder()

    def sync(self, staged_copy: Path) -> None:
        """Hash a staged copy and flush it to disk now, so that `publish` need not wait for either."""
        self._digests[staged_copy, _output_stamp(staged_copy)] = copy_digest(staged_copy)
        if isinstance(self.root, Path):
            sync(staged_copy)

    def refuse_to_overwrite(self, file: str) -> None:
        if self.has(file) and not self._receipt_path(file).exists():
            raise InputError("the target has a file of this name that has no receipt; it is not overwritten")

    def publish(self, staged_copy: Path, receipt: Receipt) -> None:
        """Publish a staged file, or the files of a staged folder, of which the last makes it a table."""
        if receipt.files and any(map(self.has, receipt.paths)):
            raise InputError("the target has a table of this name that has no receipt; it is not overwritten")
        staged = [staged_copy / each for each in receipt.files] or [staged_copy]
        receipt.output_digests = [
            self._digests.pop((file, _output_stamp(file)), "") or copy_digest(file) for file in staged
        ]
        # The receipt goes first, so no copy is ever without one. `holds` detects a copy that did not follow.
        receipt.output_stamp = "|".join(map(_output_stamp, staged)) if isinstance(self.root, Path) else ""
        self.record(receipt)
        for file, path in zip(staged, receipt.paths, strict=True):
            self._staging.publish(file, self.root / path)
        if not isinstance(self.root, Path):  # a store gives its stamps only now
            stamps = {path: _output_stamp(self.root / path) for path in receipt.paths}
            self._surveyed |= stamps
            receipt.output_stamp = "|".join(stamps.values())
            self.record(receipt)

    def prepare(self, copies: Sequence[tuple[Path, Receipt]]) -> None:
        """Stage the receipts of these staged copies, and flush all together. Any process may do so."""
        if not isinstance(self.root, Path):
            return
        paths = [path for staged, _ in copies for path in (staged, staged.with_suffix(".json"))]
        with removed_on_failure(paths):
            for staged, receipt in copies:
                receipt.output_digests, receipt.output_stamp = [copy_digest(staged)], _output_stamp(staged)
                staged.with_suffix(".json").write_bytes(_as_bytes(receipt))
            sync_all(paths)

    def publish_prepared(self, staged: Path, receipt: Receipt) -> None:
        """Do what `publish` does, in the same order, with a copy and a receipt that are flushed."""
        if not isinstance(self.root, Path):
            self.publish(staged, receipt)
            return
        self._staging.check_lock()
        self._known.pop(receipt.file, None)
        move(staged.with_suffix(".json"), self.root / RECEIPTS / (receipt.file + _RECEIPT_SUFFIX))
        move(staged, self.root / receipt.file)

    def record(self, receipt: Receipt) -> None:
        self._known.pop(receipt.file, None)
        self._write(self._receipt_path(receipt.file), _as_bytes(receipt))

    def known_record(self, name: str) -> bytes | None:
        """Return a source's sealed record of known values, if it has one."""
        with suppress(FileNotFoundError, NotADirectoryError):
            return (self._records / (name + _KNOWN_SUFFIX)).read_bytes()
        return None

    def keep_known_record(self, name: str, record: bytes | None) -> None:
        if record is None:
            remove(self._records, name + _KNOWN_SUFFIX)
        else:
            self._write(self._records / (name + _KNOWN_SUFFIX), record)

    def expire(self, receipt: Receipt) -> None:
        """Mark a copy to be made again."""
        receipt.output_stamp = ""
        self.record(receipt)

    def withdraw(self, receipt: Receipt) -> None:
        self._staging.check_lock()
        self._known.pop(receipt.file, None)
        # A folder's name may be the very value that is withdrawn, so empty ones go too.
        for path in reversed(receipt.paths):
            remove(self.root, path)
            self._surveyed.pop(path, None)
        remove(self._records, receipt.file + _RECEIPT_SUFFIX)

    def _stamp(self, file: str) -> str | None:
        if self._surveyed_folder is not None and file.startswith(self._surveyed_folder):
            return self._surveyed.get(file)
        with suppress(FileNotFoundError, NotADirectoryError):
            return _output_stamp(self.root / file)
        return None

    def _receipt_path(self, file: str) -> AnyPath:
        return self._records / (file + _RECEIPT_SUFFIX)

    def _write(self, path: AnyPath, content: str | bytes) -> None:
        with self.staged() as temporary:
            temporary.write_bytes(f"{content}\n".encode() if isinstance(content, str) else content)
            self._staging.publish(temporary, path)


def copy_digest(copy: AnyPath) -> str:
    """Hash a copy's bytes. The hash needs no key, since it lies beside them and tells nothing more."""
    volume, path = locate(copy)
    digest = xxhash.xxh3_128()
    with volume.open(path) as stream:
        while block := stream.read(_DIGEST_BYTES):
            digest.update(block)
    return digest.hexdigest()


def _as_bytes(receipt: Receipt) -> bytes:
    return f"{receipt.model_dump_json(indent=None if receipt.members else 1)}\n".encode()


def _listed(top: AnyPath, folder: str) -> dict[str, Entry]:
    """List the files in a folder of `top`, by their paths from `top`."""
    volume, path = locate(top / folder)
    return {posixpath.join(folder, file): entry for file, entry in volume.files(path)}


def _stamps(top: AnyPath, folder: str) -> dict[str, str | None]:
    return {file: entry.stamp for file, entry in _listed(top, folder).items()}


def _output_stamp(copy: AnyPath) -> str:
    """Return a stamp that changes when the copy is written again, but not when it is renamed."""
    if not isinstance(copy, Path):
        return str(copy.site.volume.stat(copy.path).stamp)
    status = copy.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"
