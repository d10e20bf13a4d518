"""Carries snapshots and real paths between steps, encrypted, until the run ends."""

import hashlib
import os
import pickle
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from dagster import InitResourceContext, InputContext, IOManager, IOManagerDefinition, OutputContext

from catalog_pipeline.lineage.file_events import Run
from catalog_pipeline.orchestration.guard import guarded
from catalog_pipeline.workspace.workspace import Workspace

_NONCE_BYTES = 12


class StepOutputs(IOManager):
    """An IO manager that encrypts. It returns None for a missing value, which the step then remakes."""

    def __init__(
        self, key: bytes, write: Callable[[str, bytes], object], read: Callable[[str], bytes | None]
    ) -> None:
        self._cipher, self._write, self._read = AESGCM(key), write, read
        self.runs: dict[str, Run] = {}  # the OpenLineage runs that several steps share

    def put(self, name: str, value: Any) -> None:
        nonce, place = os.urandom(_NONCE_BYTES), _place(name)
        self._write(place, nonce + self._cipher.encrypt(nonce, pickle.dumps(value), place.encode()))

    def get(self, name: str) -> Any:
        place = _place(name)
        if (stored := self._read(place)) is None:
            return None
        nonce, sealed = stored[:_NONCE_BYTES], memoryview(stored)[_NONCE_BYTES:]
        # Unpickling is safe: the cipher proves that a holder of the key wrote it.
        return pickle.loads(self._cipher.decrypt(nonce, sealed, place.encode()))

    @guarded
    def handle_output(self, context: OutputContext, obj: Any) -> None:
        self.put(_name(context), obj)

    @guarded
    def load_input(self, context: InputContext) -> Any:
        return self.get(_name(context.upstream_output)) if context.upstream_output else None


def step_outputs_resource(workspace: Workspace) -> IOManagerDefinition:
    """Return the IO manager. Its key dies with the process, so a step in another process finds no input."""

    def step_outputs(context: InitResourceContext) -> Iterator[StepOutputs]:
        root = workspace.make_state() / "spool"
        root.mkdir(exist_ok=True)
        _sweep(root)
        with TemporaryDirectory(prefix=f"{os.getpid()}-", dir=root) as folder:
            yield _in_folder(Path(folder))

    # Dagster takes a generator here, as for any resource, though its annotation does not say so.
    return IOManagerDefinition(step_outputs, description="Encrypted files, removed when the run ends.")  # type: ignore[arg-type]


def _in_folder(folder: Path) -> StepOutputs:
    def read(place: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return (folder / place).read_bytes()
        return None

    return StepOutputs(AESGCM.generate_key(256), lambda place, data: (folder / place).write_bytes(data), read)


def _place(name: str) -> str:
    return hashlib.sha256(ascii(name).encode()).hexdigest()


def _name(output: OutputContext) -> str:
    if output.has_asset_key:
        return output.asset_key.to_user_string()
    return f"{output.step_key}.{output.name}.{output.mapping_key}"


def _sweep(root: Path) -> None:
    """Remove what killed runs left."""
    for folder in root.glob("[0-9]*-*"):
        if not psutil.pid_exists(int(folder.name.partition("-")[0])):
            shutil.rmtree(folder, ignore_errors=True)
