"""Starts the process for a discovery that was asked for over HTTP. The server itself loads no Dagster."""

import os
import subprocess
import sys
import threading

from catalog_pipeline.orchestration.webserver import URL_VARIABLE
from catalog_pipeline.workspace.config_path import CONFIG_VARIABLE
from catalog_pipeline.workspace.workspace import Workspace


def launch(workspace: Workspace, id: str, dagster_url: str | None = None) -> int:
    """Start the process and return its id. It goes on if the server is stopped."""
    variables = {CONFIG_VARIABLE: str(workspace.file)} | ({URL_VARIABLE: dagster_url} if dagster_url else {})
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.discovery_process", id],
        env=os.environ | variables,
        # A library or a flow may print a cell.
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=process.wait, daemon=True).start()
    return process.pid
