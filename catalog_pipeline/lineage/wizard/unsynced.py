"""What a registry holds that the catalog has not stored yet. It is kept in memory, for previews."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache

from catalog_pipeline.lineage.registries import open_registry
from catalog_pipeline.model.errors import safe_message
from catalog_pipeline.registries.base import Poll, Stamp
from catalog_pipeline.workspace.workspace import Workspace

# A live preview must not ask a registry, or wait for a dead one, at every keystroke.
_FRESH_SECONDS, _RETRY_SECONDS = 60, 5
PATIENT_SECONDS = 3.0


@dataclass
class Unsynced:
    """One poll of a registry. It goes on in a thread of its own, so that a page need not wait for it."""

    known: Mapping[str, Stamp]
    asked_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    poll: Poll = field(default_factory=Poll)
    failure: str | None = "it has not answered yet"
    expires: float = 0.0
    is_done: threading.Event = field(default_factory=threading.Event)

    def ask(self, workspace: Workspace, registry: str) -> None:
        try:
            self.poll = open_registry(workspace, registry).poll(self.known, int(time.time() // 60))
            self.failure = None
        except Exception as error:  # noqa: BLE001 - a thread's traceback could quote a credential
            self.failure = safe_message(error)
        self.expires = time.monotonic() + (_RETRY_SECONDS if self.failure else _FRESH_SECONDS)
        self.is_done.set()

    @property
    def is_expired(self) -> bool:
        return self.is_done.is_set() and time.monotonic() >= self.expires


@dataclass
class _Latest:
    answer: Unsynced | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


def unsynced(workspace: Workspace, registry: str, known: Mapping[str, Stamp], can_wait: bool) -> Unsynced:
    """Return the latest poll against these stamps, asking the registry if there is no recent one.

    Unless the caller `can_wait` for as long as the poll takes, it may still be under way.
    """
    latest = _latest(workspace, registry)
    with latest.lock:
        if latest.answer is None or latest.answer.is_expired or latest.answer.known != known:
            latest.answer = Unsynced(known)
            threading.Thread(target=latest.answer.ask, args=(workspace, registry), daemon=True).start()
        answer = latest.answer
    waited = (datetime.now(UTC) - answer.asked_at).total_seconds()
    answer.is_done.wait(None if can_wait else max(PATIENT_SECONDS - waited, 0))
    return answer


def ask_again(workspace: Workspace, registry: str) -> None:
    """Make the next preview ask the registry, unless a poll is under way."""
    if answer := _latest(workspace, registry).answer:
        answer.expires = 0.0


@lru_cache(maxsize=4)
def _latest(workspace: Workspace, registry: str) -> _Latest:
    return _Latest()
