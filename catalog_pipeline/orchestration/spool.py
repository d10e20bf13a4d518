"""Carries snapshots between steps: encrypted, under a key that dies with the process."""

import os
import pickle
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from dagster import (
    InitResourceContext,
    InputContext,
    IOManager,
    IOManagerDefinition,
    OutputContext,
)

from catalog_pipeline.lineage.file_events import Run
from catalog_pipeline.workspace.workspace import Workspace

_NONCE_BYTES = 12


class Spool(IOManager):
    """What is not there is None, and the step then reads the files again."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._cipher = AESGCM(AESGCM.generate_key(256))
        self._files: dict[str, Path] = {}
        self.runs: dict[str, Run] = {}  # the crawl of each source

    def put(self, name: str, value: Any) -> None:
        nonce = os.urandom(_NONCE_BYTES)
        path = self._files.setdefault(name, self._folder / str(len(self._files)))
        path.write_bytes(nonce + self._cipher.encrypt(nonce, pickle.dumps(value), None))

    def get(self, name: str) -> Any:
        if name not in self._files:
            return None
        sealed = memoryview(self._files[name].read_bytes())
        # Unpickling is safe: the cipher proves that this process wrote it.
        return pickle.loads(self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None))

    def handle_output(self, context: OutputContext, obj: Any) -> None:
        self.put(_name(context), obj)

    def load_input(self, context: InputContext) -> Any:
        return self.get(_name(context.upstream_output)) if context.upstream_output else None


def spool_resource(workspace: Workspace) -> IOManagerDefinition:
    def spool(context: InitResourceContext) -> Iterator[Spool]:
        root = workspace.make_state() / "spool"
        root.mkdir(exist_ok=True)
        _sweep(root)
        with TemporaryDirectory(prefix=f"{os.getpid()}-", dir=root) as folder:
            yield Spool(Path(folder))

    # Dagster takes a generator here, as for any resource, though its annotation does not say so.
    return IOManagerDefinition(spool, description="Encrypted files, removed when the run ends.")  # type: ignore[arg-type]


def _name(output: OutputContext) -> str:
    return output.asset_key.to_user_string() if output.has_asset_key else f"{output.step_key}.{output.name}"


def _sweep(root: Path) -> None:
    """Remove what killed runs left."""
    for folder in root.glob("[0-9]*-*"):
        if not psutil.pid_exists(int(folder.name.partition("-")[0])):
            shutil.rmtree(folder, ignore_errors=True)
