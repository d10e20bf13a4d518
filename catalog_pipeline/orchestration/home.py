"""Where Dagster keeps a workspace's run history."""

import os
import signal
import sys
from pathlib import Path
from typing import Any, NoReturn

import yaml

from catalog_pipeline.workspace.finding import CONFIG_VARIABLE
from catalog_pipeline.workspace.scaffold import template
from catalog_pipeline.workspace.workspace import Workspace


def dagster_home(workspace: Workspace) -> Path:
    """DAGSTER_HOME or else, from any current folder, the storage that plain `dagster dev` would use."""
    if os.environ.get("DAGSTER_HOME"):
        return Path(os.environ["DAGSTER_HOME"]).absolute()
    own = workspace.state.parent / "dagster.yaml"
    text = (
        own.read_text()
        if own.exists()
        else template("dagster.yaml").replace(".catalog", workspace.state.name)
    )
    home = workspace.make_state() / "dagster"
    home.mkdir(exist_ok=True)
    (home / "dagster.yaml").write_text(yaml.safe_dump(_anchored(yaml.safe_load(text), own.parent)))
    return home


def become_dev_server(workspace: Workspace, port: int) -> NoReturn:
    home = dagster_home(workspace)
    locations = workspace.state.parent / "workspace.yaml"
    if not locations.exists():
        locations = workspace.make_state() / "workspace.yaml"
        locations.write_text(template("workspace.yaml"))
    environment = {**os.environ, "DAGSTER_HOME": str(home), CONFIG_VARIABLE: str(workspace.file)}
    command = [
        "-m",
        "dagster",
        "dev",
        "--workspace",
        str(locations),
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    # A shell has background jobs ignore this signal, and Dagster needs it to stop on any other.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.chdir(home)  # Dagster would warn that it ignores a dagster.yaml in the current folder
    os.execve(sys.executable, [sys.executable, *command], environment)


def _anchored(settings: Any, folder: Path) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {
        key: str(folder / value) if key == "base_dir" and isinstance(value, str) else _anchored(value, folder)
        for key, value in settings.items()
    }
