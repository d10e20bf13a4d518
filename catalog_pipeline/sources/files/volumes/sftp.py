"""An SFTP volume that takes fsspec's options. fsspec's own reads no known_hosts, and never times out."""

import errno
import os
import posixpath
import queue
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import paramiko
import xxhash
from paramiko import SFTPAttributes, SFTPClient

from catalog_pipeline.model.errors import ConfigError, StorageError
from catalog_pipeline.sources.files.volumes import remote
from catalog_pipeline.sources.files.volumes.base import Children, Entry, kind_of
from catalog_pipeline.sources.files.volumes.host_keys import KNOWN_HOSTS, Trust
from catalog_pipeline.sources.files.volumes.remote import Result
from catalog_pipeline.sources.files.volumes.stores import StoreVolume

_SESSIONS = 8  # OpenSSH allows ten on a connection
_KEEPALIVE_SECONDS = 30
_WRITE_BYTES = 1 << 20
_NO_FOLDER = "a folder to write in is a file, or was removed during the upload"
_REFUSED = "the server refused the operation; its disk or quota may be full"


class _Connection:
    """An SSH connection with a pool of SFTP sessions, each of which serves one thread at a time."""

    def __init__(self, client: paramiko.SSHClient, timeout: float) -> None:
        self._client, self._timeout = client, timeout
        weakref.finalize(self, _close, client, os.getpid())
        self._idle: queue.LifoQueue[SFTPClient | None] = queue.LifoQueue()
        for session in (*[None] * (_SESSIONS - 1), self._open()):
            self._idle.put(session)

    @contextmanager
    def session(self) -> Iterator[SFTPClient]:
        while not (session := self._idle.get()):
            with suppress(paramiko.SSHException, OSError, EOFError):  # the server allows fewer
                session = self._open()
                break
        try:
            yield session
        finally:
            self._idle.put(session)

    def _open(self) -> SFTPClient:
        transport = self._client.get_transport()
        assert transport
        transport.set_keepalive(_KEEPALIVE_SECONDS)
        channel = transport.open_session(timeout=self._timeout)
        channel.settimeout(self._timeout)
        channel.invoke_subsystem("sftp")
        return SFTPClient(channel)


class SftpVolume(StoreVolume):
    def _stat(self, path: str) -> Entry:
        return _entry(posixpath.basename(path), self._use(lambda sftp: sftp.stat(_native(path))))

    def tree(self, folder: str) -> Children:
        return self._children

    def peek(self, folder: str) -> list[str]:
        return [entry.name for entry in self._children(folder)]

    def read(self, path: str, start: int, size: int) -> bytes:
        def read(sftp: SFTPClient) -> bytes:
            with sftp.open(_native(path)) as file:
                return b"".join(file.readv([(start, size)]))

        return self._use(read)

    def read_whole(self, path: str) -> bytes:
        def read(sftp: SFTPClient) -> bytes:
            with sftp.open(_native(path), bufsize=paramiko.SFTPFile.MAX_REQUEST_SIZE) as file:
                return file.read()

        return self._use(read)

    def put(self, file: Path, path: str, staging: str) -> None:
        mark = f".{xxhash.xxh3_64_hexdigest(os.fsencode(path))}-"  # of all uploads to this path

        def put(sftp: SFTPClient) -> None:
            temporary = _native(posixpath.join(staging, f"{mark}{uuid.uuid4().hex}.part"))
            for folder in {staging, posixpath.dirname(path)}:
                _make_folder(sftp, _native(folder))
            try:
                _upload(sftp, file, temporary)
                self._rename(sftp, temporary, _native(path))
            except OSError as error:
                if not isinstance(error, TimeoutError):
                    with suppress(OSError):
                        sftp.remove(temporary)
                raise

        try:
            self._use(put)
        except FileNotFoundError:
            raise StorageError(f"{self.site}: {_NO_FOLDER}") from None
        if staging == posixpath.dirname(path):  # outside a target, nothing else sweeps what broke off
            with suppress(OSError):
                for entry in self._children(staging):
                    if entry.name.startswith(mark):
                        self.remove(posixpath.join(staging, entry.name))

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self._use(lambda sftp: sftp.remove(_native(path)))

    def remove_folder(self, path: str) -> None:
        self._use(lambda sftp: sftp.rmdir(_native(path)))

    def _children(self, folder: str) -> list[Entry]:
        found = self._use(lambda sftp: sftp.listdir_attr(_native(folder)))
        return [_entry(each.filename, each) for each in found if "/" not in each.filename]

    def _rename(self, sftp: SFTPClient, old: str, new: str) -> None:
        """Replace a file in one step, or fail if the server cannot."""
        try:
            sftp.posix_rename(old, new)
        except OSError as error:
            if error.errno or isinstance(error, TimeoutError):
                raise
            with suppress(FileNotFoundError):
                sftp.stat(new)
                raise StorageError(
                    f"{self.site}: it cannot replace a file in one step (posix-rename)"
                ) from None
            sftp.rename(old, new)

    def _use(self, request: Callable[[SFTPClient], Result]) -> Result:
        def in_session(connection: _Connection) -> Result:
            with connection.session() as sftp:
                try:
                    return request(sftp)
                except Exception as error:
                    is_answer = isinstance(error, OSError) and not isinstance(error, TimeoutError)
                    if is_answer and not sftp.sock.closed:
                        raise
                    self._clients.pop(os.getpid(), None)  # the next request connects anew
                    if isinstance(error, TimeoutError | UnicodeError):
                        raise
                    raise ConnectionError from None

        return self._ask(in_session)

    def _options_in_url(self) -> dict[str, Any]:
        url = self.site.url
        given = {"port": url.port, "username": url.user, "password": url.password}
        return {name: value for name, value in given.items() if value}

    def _connect(self) -> _Connection:
        url, folder = self.site.url, self.site.settings.folder
        timeouts = {f"{step}timeout": self._timeout for step in ("", "banner_", "auth_", "channel_")}
        options: dict[str, Any] = timeouts | self._options
        if options.pop("host_key_policy", "reject") != "reject":
            raise ConfigError(f"{self.site}: host keys are always checked; give storage.host_key instead")
        if "key_filename" in options:
            options["key_filename"] = str(self._file("key_filename"))
        if "key_filename" in options or options.get("password"):  # each key tried in vain is a failed login
            options = {"allow_agent": False, "look_for_keys": False} | options
        host, port = url.host.strip("[]").lower(), int(options.pop("port", 22))
        names = [options.pop("known_hosts")] if "known_hosts" in options else KNOWN_HOSTS
        files = [folder / Path(each).expanduser() for each in names]
        trust = Trust(host, port, files, options.pop("host_key", None))
        options["transport_factory"] = trust.transport
        client = paramiko.SSHClient()
        client.set_missing_host_key_policy(trust)
        try:
            client.connect(host, port, **options)
            return _Connection(client, self._timeout)
        except Exception as error:
            transport = client.get_transport()
            is_refusal = isinstance(error, paramiko.SSHException) and transport and transport.initial_kex_done
            client.close()
            if is_refusal:
                raise StorageError(f"{self.site}: {remote.DENIED}") from None
            if isinstance(error, OSError) and not isinstance(error, TimeoutError | StorageError):
                raise ConnectionError from None
            raise

    def _cause(self, error: Exception) -> str | None:
        if isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError):
            return remote.SILENT
        if isinstance(error, paramiko.ssh_exception.IncompatiblePeer):
            return "it shares no key type or cipher with this client"
        if isinstance(error, ConnectionError | paramiko.SSHException | EOFError):
            return remote.AWAY
        if isinstance(error, UnicodeError):
            return "a name is not UTF-8"
        if isinstance(error, OSError):
            return {errno.ENOENT: remote.MISSING, errno.EACCES: remote.DENIED}.get(error.errno or 0, _REFUSED)
        return None


def _upload(sftp: SFTPClient, file: Path, path: str) -> None:
    status = file.stat()
    with file.open("rb") as source, sftp.open(path, "w") as copy:
        if not status.st_mode & 0o077:
            copy.chmod(0o600)
        copy.set_pipelined()
        while part := source.read(_WRITE_BYTES):
            copy.write(part)
    if sftp.stat(path).st_size != status.st_size:  # paramiko drops the answers to its last writes
        raise OSError


def _make_folder(sftp: SFTPClient, path: str) -> None:
    try:
        sftp.stat(path)
    except FileNotFoundError:
        _make_folder(sftp, posixpath.dirname(path) or ".")
        try:
            sftp.mkdir(path)
        except OSError:
            with suppress(FileNotFoundError):
                sftp.stat(path)  # another worker has just made it
                return
            raise


def _native(path: str) -> str:
    """Return the server's path. As with curl, `/~/` stands for the login's home folder."""
    return "." + path[2:] if f"{path}/".startswith("/~/") else path


def _entry(name: str, found: SFTPAttributes) -> Entry:
    size = found.st_size or 0
    return Entry(name, kind_of(found.st_mode or 0), size, found.st_mtime, f"{size}:{found.st_mtime}")


def _close(client: paramiko.SSHClient, owner: int) -> None:
    if os.getpid() == owner:
        client.close()
