"""Checks an SSH server's host key against `known_hosts` or a pinned key."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import paramiko
from paramiko.hostkeys import HostKeyEntry, HostKeys, InvalidHostKey

from catalog_pipeline.model.errors import StorageError

KNOWN_HOSTS = ("~/.ssh/known_hosts", "/etc/ssh/ssh_known_hosts")


class Trust(paramiko.MissingHostKeyPolicy):
    """A host key check. Paramiko's own stops at the first marked line, and knows one key of each type."""

    def __init__(self, host: str, port: int, files: Iterable[Path], pinned: str | None) -> None:
        """Trust the host's keys in `files` or, if one is `pinned`, only that key or fingerprint."""
        self._host, self._port, self._files = host, port, list(files)
        self._name = host if port == 22 else f"[{host}]:{port}"
        self._pinned = pinned.split() if pinned else []
        self._known = [] if pinned else list(self._keys(marker=""))

    def transport(self, connection: Any, **options: Any) -> paramiko.Transport:
        """Return a transport that asks the server for a type of key that can be checked."""
        transport = paramiko.Transport(connection, **options)
        known = {*self._pinned, *(key.get_name() for key in self._known)}
        security = transport.get_security_options()
        security.key_types = sorted(
            security.key_types, key=lambda name: ("ssh-rsa" if name.startswith("rsa-") else name) not in known
        )
        return transport

    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        """Refuse a key that is not trusted. Paramiko calls this before it sends any credential."""
        said = f"the host key of {self._name} ({key.get_name()} {key.fingerprint})"
        if key in self._keys(marker="@revoked"):
            raise StorageError(f"{said} is revoked")
        if key in self._known or key.fingerprint in self._pinned or key.get_base64() in self._pinned:
            return
        file = self._files[0]
        add = f"`ssh-keyscan -p {self._port} {self._host} >> {file}`"
        if self._pinned:
            what, how = "is not the one in storage.host_key", "put it there"
        elif self._known:
            what, how = "has changed", f"run `ssh-keygen -R '{self._name}' -f {file}`, then {add}"
        else:
            what, how = "is unknown", f"run {add}, or set storage.host_key to it"
        raise StorageError(
            f"{said} {what}. Check that fingerprint with the server's owner; to trust it, {how}"
        )

    def _keys(self, marker: str) -> Iterator[paramiko.PKey]:
        """Yield this host's known keys or, given a marker, all the keys that have it."""
        for file in filter(Path.is_file, self._files):
            for words in map(str.split, file.read_text(errors="replace").splitlines()):
                if words and (
                    words.pop(0) == marker if marker else any(map(self._is_us, words[0].split(",")))
                ):
                    with suppress(InvalidHostKey, paramiko.SSHException, ValueError):
                        if entry := HostKeyEntry.from_line(" ".join(words)):
                            yield entry.key

    def _is_us(self, name: str) -> bool:
        with suppress(ValueError, AssertionError):  # a damaged hash
            return name == (HostKeys.hash_host(self._name, name) if name.startswith("|1|") else self._name)
        return False
