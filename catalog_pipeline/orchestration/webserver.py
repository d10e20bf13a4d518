"""Has a running webserver load the definitions again, so that new nodes show with no restart."""

import json
import logging
import os
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import psutil

from catalog_pipeline.catalog.code_location import code_location
from catalog_pipeline.model.errors import safe_message
from catalog_pipeline.workspace.workspace import Workspace

if TYPE_CHECKING:
    from dagster_graphql import DagsterGraphQLClient

    from catalog_pipeline.access.live_workspace import LiveWorkspace

URL_VARIABLE = "CATALOG_PIPELINE_DAGSTER_URL"

_FOLLOWING_SECONDS = 5
_AFTER_TICK_SECONDS = 2


def remember_dev_server(workspace: Workspace) -> None:
    """Under `dagster dev`, note its process, through which runs and commands find the webserver."""
    if not os.environ.get("DAGSTER_IS_DEV_CLI"):
        return
    for parent in psutil.Process().parents():
        if "dev" in parent.cmdline():
            workspace.make_state()
            _note(workspace).write_text(json.dumps([parent.pid, parent.create_time()]))
            return


def webserver_url(workspace: Workspace) -> str | None:
    return os.environ.get(URL_VARIABLE) or _dev_server_url(workspace)


def webserver_client(workspace: Workspace) -> "DagsterGraphQLClient | None":
    url = urlsplit(webserver_url(workspace) or "")
    if not url.hostname:
        return None
    from dagster_graphql import DagsterGraphQLClient

    return DagsterGraphQLClient(url.hostname, url.port, use_https=url.scheme == "https", timeout=120)


def reload_definitions(workspace: Workspace) -> str | None:
    """Have the webserver reload, if one runs. Return a warning if that fails."""
    if not webserver_url(workspace):
        return None
    from dagster_graphql import DagsterGraphQLClientError

    location = code_location(workspace).name
    try:
        client = webserver_client(workspace)
        failure = client.reload_repository_location(location).failure_type if client else None
    except (DagsterGraphQLClientError, OSError) as error:
        failure = type(error).__name__
    return (
        failure and f"Dagster's webserver did not reload ({failure}): use Reload definitions to see new nodes"
    )


def reload_soon(workspace: Workspace) -> None:
    """Reload after a sensor's tick has ended: a reload waits for the tick, and replaces its process."""
    if webserver_url(workspace):
        timer = threading.Timer(_AFTER_TICK_SECONDS, reload_definitions, [workspace])
        timer.daemon = True
        timer.start()


def follow_reviews(live: "LiveWorkspace") -> None:
    """Reload in the background after each review, so that no request waits for a reload."""
    from catalog_pipeline.access.audit import count_corrections

    def follow(seen: int) -> None:
        while True:
            time.sleep(_FOLLOWING_SECONDS)
            try:
                before, seen = seen, count_corrections(live.last_good)
                failure = reload_definitions(live.last_good) if seen != before else None
            except Exception as error:  # noqa: BLE001 - the store may be back by the next turn
                failure = safe_message(error)
            if failure:
                logging.getLogger(__name__).warning("warning: %s", failure)

    threading.Thread(target=follow, args=[count_corrections(live.last_good)], daemon=True).start()


def _note(workspace: Workspace) -> Path:
    return workspace.state / "dev-server.json"


def _dev_server_url(workspace: Workspace) -> str | None:
    try:
        pid, started = json.loads(_note(workspace).read_text())
        dev = psutil.Process(pid)
        children = dev.children() if dev.create_time() == started else []
        servers = [child for child in children if "dagster_webserver" in child.cmdline()]
        sockets = [socket for server in servers for socket in server.net_connections()]
    except (OSError, ValueError, psutil.Error):
        return None
    for socket in sockets:
        if socket.status == psutil.CONN_LISTEN and socket.laddr:
            host = {"0.0.0.0": "127.0.0.1", "::": "localhost", "::1": "localhost"}.get(
                socket.laddr.ip, socket.laddr.ip
            )
            return f"http://{host}:{socket.laddr.port}"
    return None
