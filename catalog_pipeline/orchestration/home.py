"""Prepares the folder in which Dagster keeps a workspace's run history, and starts its UI."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from catalog_pipeline.sources.files.atomic_files import staged
from catalog_pipeline.workspace.config_path import CONFIG_VARIABLE
from catalog_pipeline.workspace.starter.scaffold import template
from catalog_pipeline.workspace.workspace import Workspace

CONSOLE_VARIABLE = "CATALOG_PIPELINE_CONSOLE_URL"
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}  # a run's config


def dagster_home(workspace: Workspace) -> Path:
    """Return DAGSTER_HOME, or else a home with the storage that plain `dagster dev` would use."""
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
    with staged(home) as temporary:  # another run may be reading it
        temporary.write_text(yaml.safe_dump(_anchored(yaml.safe_load(text), own.parent)))
        temporary.replace(home / "dagster.yaml")
    return home


@contextmanager
def dev_server(
    workspace: Workspace, port: int, console_url: str, on_exit: Callable[[], None]
) -> Iterator[subprocess.Popen[bytes]]:
    """Run Dagster's UI and daemon, and stop them when the block is left."""
    home = dagster_home(workspace)
    locations = workspace.state.parent / "workspace.yaml"
    if not locations.exists():
        locations = workspace.make_state() / "workspace.yaml"
        locations.write_text(template("workspace.yaml"))
    variables = {
        "DAGSTER_HOME": str(home),
        CONFIG_VARIABLE: str(workspace.file),
        CONSOLE_VARIABLE: console_url,
    }
    options = ["--workspace", str(locations), "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(
        [sys.executable, "-m", f"{__package__}.dev_process", "dev", *options],
        cwd=home,  # Dagster would warn that it ignores a dagster.yaml in the current folder
        env=os.environ | variables,
        stdin=subprocess.PIPE,
        start_new_session=True,  # or Ctrl-C would stop it twice, the second time in its cleaning up
    ) as process:

        def watch() -> None:
            process.wait()
            on_exit()

        threading.Thread(target=watch, daemon=True).start()
        yield process


def _anchored(settings: Any, folder: Path) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {
        key: str(folder / value) if key == "base_dir" and isinstance(value, str) else _anchored(value, folder)
        for key, value in settings.items()
    }
