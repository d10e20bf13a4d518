"""Has a running webserver load the definitions again, so that new nodes show with no restart."""

import json
import os
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from catalog_pipeline.workspace.workspace import Workspace

LOCATION = "catalog_pipeline"
URL_VARIABLE = "CATALOG_PIPELINE_DAGSTER_URL"


def remember_dev_server(workspace: Workspace) -> None:
    """Under `dagster dev`, note its process, through which runs and commands find the webserver."""
    if not os.environ.get("DAGSTER_IS_DEV_CLI"):
        return
    for parent in psutil.Process().parents():
        if "dev" in parent.cmdline():
            workspace.make_state()
            _note(workspace).write_text(json.dumps([parent.pid, parent.create_time()]))
            return


def reload_definitions(workspace: Workspace) -> str | None:
    """Gives what went wrong. That no webserver runs is nothing wrong."""
    url = urlsplit(os.environ.get(URL_VARIABLE) or _dev_server_url(workspace) or "")
    if not url.hostname:
        return None
    from dagster_graphql import DagsterGraphQLClient, DagsterGraphQLClientError

    try:
        client = DagsterGraphQLClient(url.hostname, url.port, use_https=url.scheme == "https", timeout=120)
        failure = client.reload_repository_location(LOCATION).failure_type
    except (DagsterGraphQLClientError, OSError) as error:
        failure = type(error).__name__
    return (
        failure and f"Dagster's webserver did not reload ({failure}): use Reload definitions to see new nodes"
    )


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
