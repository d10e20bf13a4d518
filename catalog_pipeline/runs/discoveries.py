"""Discoveries that are started over HTTP. Each has a process of its own, which records how it ended."""

import secrets
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import psutil

from catalog_pipeline.access.audit import audited
from catalog_pipeline.access.errors import ConflictError, FieldError, NotFoundError, UnavailableError
from catalog_pipeline.access.principal import Action, Principal
from catalog_pipeline.catalog.outcomes import CRAWL, LINEAGE, masking_job
from catalog_pipeline.model.errors import BusyError
from catalog_pipeline.model.serial import Json
from catalog_pipeline.store.access import Discoveries
from catalog_pipeline.store.catalog import Changes
from catalog_pipeline.workspace.workspace import Workspace

RUNNING, SUCCEEDED, FAILED = "running", "succeeded", "failed"

# Starts the process for the discovery of an id, and gives that process's id.
Launch = Callable[[Workspace, str], int]

_MOST_PROBLEMS = 100
_LONGEST_START = timedelta(minutes=2)


def start_discovery(
    workspace: Workspace, principal: Principal, source: str, launch: Launch | None, mask: bool = False
) -> Json:
    """Start to crawl a source, and with `mask` to copy it, or to evaluate a registry's subjects."""
    principal.require(Action.RUN, source)
    if mask and source in workspace.config.registries:
        raise FieldError("mask", "a registry has no files to mask")
    if launch is None:
        raise UnavailableError("this server was started without the means to run anything")
    id = secrets.token_hex(8)
    with audited(workspace, principal, "discovery") as (catalog, audit):
        stored = Discoveries(catalog.connection)
        _close_abandoned(workspace, catalog)
        if running := stored.find(source=source, status=RUNNING):
            raise ConflictError(f"discovery {running[0]['id']} of {source} is still running")
        process = psutil.Process(launch(workspace, id))
        stored.add(
            id=id,
            source=source,
            mask=mask,
            author=principal.name,
            status=RUNNING,
            started=catalog.now,
            process=[process.pid, process.create_time(), socket.gethostname()],
            failures=[],
            problems=[],
        )
        [started] = stored.find(id=id)
        audit.note("discovery.start", source, id=id, mask=mask)
    return _json(started)


def discovery(workspace: Workspace, principal: Principal, id: str) -> Json:
    _catch_up(workspace)
    with workspace.store.reading() as catalog:
        found = Discoveries(catalog.connection).get(id)
    with suppress(NotFoundError):
        if found:
            principal.require(Action.RUN, found["source"])
            return _json(found)
    raise NotFoundError(f"there is no discovery '{id}'")


def discoveries(
    workspace: Workspace, platforms: Sequence[str], offset: int = 0, limit: int = 50
) -> tuple[list[Json], int]:
    """Return a page of discoveries, the newest first, and the count of all."""
    _catch_up(workspace)
    with workspace.store.reading() as catalog:
        rows, total = Discoveries(catalog.connection).page(platforms, offset, limit)
    return [_json(row) for row in rows], total


@contextmanager
def conducting(workspace: Workspace, id: str) -> Iterator[Json | None]:
    """Yield a discovery if it is running, and hold the lock that shows every machine that it is alive."""
    with workspace.store.lock(_lock_name(id)):
        # As a writer, it waits until the one that launched it has committed.
        with workspace.store.changing("discovery", "discovery") as catalog:
            found = Discoveries(catalog.connection).get(id)
        yield found if found and found["status"] == RUNNING else None


def note_run(workspace: Workspace, id: str, run_id: str) -> None:
    with workspace.store.changing("discovery", "discovery") as catalog:
        Discoveries(catalog.connection).change(id, run_id=run_id)


def end_discovery(workspace: Workspace, found: Json, failures: list[str]) -> None:
    jobs = [*map(masking_job, workspace.config.masking.targets), CRAWL, LINEAGE]
    with workspace.store.changing("discovery", "discovery") as catalog:
        outcomes = (catalog.outcome(found["source"], job, since=found["started"]) or {} for job in jobs)
        # Masking meets a broken file again; the crawl, which comes later here, knew the cause.
        by_file = {note["file"]: note["message"] for each in outcomes for note in each.get("problems", ())}
        problems = [{"file": file, "message": message} for file, message in by_file.items()]
        _end(catalog, found["id"], failures, problems=problems[:_MOST_PROBLEMS])


def _end(catalog: Changes, id: str, failures: list[str], **more: Any) -> None:
    status = FAILED if failures else SUCCEEDED
    Discoveries(catalog.connection).change(id, status=status, ended=catalog.now, failures=failures, **more)


def _catch_up(workspace: Workspace) -> None:
    with workspace.store.reading() as catalog:
        running = Discoveries(catalog.connection).find(status=RUNNING)
    if not all(_is_alive(workspace, each) for each in running):
        with workspace.store.changing("discovery", "discovery") as changes:
            _close_abandoned(workspace, changes)


def _close_abandoned(workspace: Workspace, catalog: Changes) -> None:
    for each in Discoveries(catalog.connection).find(status=RUNNING):
        if not _is_alive(workspace, each):
            _end(catalog, each["id"], ["its process ended before the work did"])


def _is_alive(workspace: Workspace, found: Json) -> bool:
    try:
        with workspace.store.lock(_lock_name(found["id"]), shared=True, wait=0):
            pid, started, *machine = found["process"]
    except BusyError:
        return True
    # Its process may not have got as far as the lock.
    if machine in ([], [socket.gethostname()]):
        return _is_running(pid, started)
    return not found["run_id"] and datetime.now(UTC) < found["started"] + _LONGEST_START


def _lock_name(id: str) -> str:
    return f"discovery {id}"


def _is_running(pid: int, started: float) -> bool:
    try:
        process = psutil.Process(pid)
        # The time of a start is reckoned from that of the boot, which shifts as the clock is corrected.
        return abs(process.create_time() - started) < 5 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _json(row: Json) -> Json:
    times = {name: row[name] and row[name].isoformat(timespec="seconds") for name in ("started", "ended")}
    return {name: value for name, value in row.items() if name != "process"} | times
