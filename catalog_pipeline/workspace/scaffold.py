"""Writes a new workspace."""

from importlib.resources import files
from pathlib import Path

from catalog_pipeline.model.errors import ConfigError, safe_message


def template(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def init_workspace(folder: Path) -> None:
    from catalog_pipeline.workspace.samples import sample_files

    contents = {name: template(name).encode() for name in ("catalog.yaml", "dagster.yaml", "workspace.yaml")}
    contents |= {f"data/{name}": content for name, content in sample_files().items()}
    if taken := [name for name in contents if (folder / name).exists()]:
        raise ConfigError(f"{folder / taken[0]} exists already; nothing was written")
    try:
        for name, content in contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        with (folder / ".gitignore").open("a") as ignored:
            ignored.write("\n.catalog/\nmasked/\n.tmp_dagster_home*/\n")
    except OSError as error:
        raise ConfigError(f"cannot write to {folder}: {safe_message(error)}") from None
