"""Delivers the OpenLineage events that wait in the store: in order, and at least once."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from catalog_pipeline.lineage.file_runs import AUTHOR, add_version_events
from catalog_pipeline.model.errors import BusyError, CatalogError
from catalog_pipeline.model.serial import Json
from catalog_pipeline.store.outbox import Entry, Outbox
from catalog_pipeline.workspace.source import ConfiguredSource
from catalog_pipeline.workspace.workspace import Workspace

if TYPE_CHECKING:
    from catalog_pipeline.lineage.delivery import Sender

EVENTS_FILE = "openlineage.jsonl"

# At most this many are sent twice after a crash.
_BATCH = 200
_LOCK_WAIT_SECONDS = 10
_LAST_DELIVERY = ("", "delivery")  # the platform and job of its stored outcome


@dataclass
class Delivery:
    delivered: int = 0
    waiting: int = 0
    refused: int = 0  # all that were set aside, by earlier deliveries too
    failure: str | None = None

    @property
    def warnings(self) -> list[str]:
        stuck = f"{self.waiting:,} event(s) wait for the next try: {self.failure}"
        refused = f"{self.refused:,} event(s) were refused and set aside: see `catalog-pipeline outbox show`"
        return [stuck] * bool(self.failure) + [refused] * bool(self.refused)


def check_transport(workspace: Workspace) -> None:
    """Raise `ConfigError` if the transport's settings are wrong, without sending anything."""
    if workspace.config.openlineage.enabled and workspace.config.openlineage.transport:
        _sender(workspace).close()


def deliver(workspace: Workspace, seconds: float = math.inf) -> Delivery:
    """Send the waiting events for up to `seconds`. A transport's failure is returned, never raised."""
    result, deadline = Delivery(), time.monotonic() + seconds
    if not workspace.config.openlineage.enabled:
        with changing(workspace) as outbox:
            outbox.clear()
        return result
    # With this variable set, the OpenLineage client would accept events and drop them.
    is_paused = os.environ.get("OPENLINEAGE_DISABLED", "").strip().lower() == "true"
    if status(workspace).waiting and not is_paused:
        # Two deliveries at once would send events out of order.
        with suppress(BusyError), workspace.store.lock("outbox", wait=_LOCK_WAIT_SECONDS):
            _deliver_all(workspace, result, deadline)
    after = status(workspace)
    return Delivery(result.delivered, after.waiting, after.refused, after.failure)


def status(workspace: Workspace) -> Delivery:
    """Queue the events of new versions, then return what waits and how the last delivery ended."""
    with workspace.store.changing(AUTHOR, "events") as catalog:
        for name in workspace.config.sources if workspace.config.openlineage.enabled else ():
            add_version_events(ConfiguredSource(workspace, name), catalog)
        outbox, last = Outbox(catalog.connection), catalog.outcome(*_LAST_DELIVERY) or {}
        waiting = outbox.count()
        return Delivery(0, waiting, outbox.count(refused=True), last.get("failure") if waiting else None)


def listing(workspace: Workspace, limit: int) -> Json:
    counts = asdict(status(workspace))
    del counts["delivered"]
    with workspace.store.reading() as catalog:
        outbox = Outbox(catalog.connection)
        entries = [*outbox.entries(limit, refused=True), *outbox.entries(limit)]
    return {**counts, "events": [_entry_json(entry) for entry in entries]}


@contextmanager
def changing(workspace: Workspace) -> Iterator[Outbox]:
    with workspace.store.changing(AUTHOR, "events") as catalog:
        yield Outbox(catalog.connection)


def _entry_json(entry: Entry) -> Json:
    event = entry.event
    return {
        "id": entry.id,
        "at": event["eventTime"],
        "kind": event.get("eventType", "DATASET"),
        "about": (event.get("dataset") or event["job"])["name"],
        "refusal": entry.refusal,
        "event": event,
    }


def _sender(workspace: Workspace) -> "Sender":
    from catalog_pipeline.lineage.delivery import Sender

    default = {"type": "file", "log_file_path": str(workspace.state / EVENTS_FILE)}
    return Sender(workspace.config.openlineage.transport or default, workspace.root)


def _deliver_all(workspace: Workspace, result: Delivery, deadline: float) -> None:
    try:
        with closing(_sender(workspace)) as sender:
            while not result.failure and time.monotonic() < deadline:
                with workspace.store.reading() as catalog:
                    entries = Outbox(catalog.connection).entries(_BATCH)
                if not entries:
                    break
                _deliver_batch(workspace, sender, entries, result, deadline)
    except CatalogError as error:
        result.failure = str(error)
    with workspace.store.changing(AUTHOR, "events") as catalog:
        catalog.record_outcome(*_LAST_DELIVERY, {"failure": result.failure})


def _deliver_batch(
    workspace: Workspace, sender: "Sender", entries: Sequence[Entry], result: Delivery, deadline: float
) -> None:
    """Send a batch outside any transaction, since a slow receiver would hold up every writer."""
    from catalog_pipeline.lineage.delivery import DeliveryError

    sent, refusals = [], {}
    with sender.batch():
        for entry in entries:
            try:
                sender.send(entry.event)
                sent.append(entry.id)
            except DeliveryError as error:
                if error.is_final:
                    refusals[entry.id] = str(error)
                else:
                    result.failure = str(error)
            if result.failure or time.monotonic() >= deadline:
                break
    with changing(workspace) as outbox:
        outbox.remove(sent)
        outbox.set_aside(refusals)
    result.delivered += len(sent)
