"""Writes a new workspace."""

from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from catalog_pipeline.model.errors import ConfigError, safe_message


def template(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def init_workspace(folder: Path) -> None:
    from catalog_pipeline.workspace.starter.samples import sample_files

    contents = dict(_files_in(files(__package__) / "templates"))
    samples = sample_files(lambda name: contents.get(f"data/{name}"))
    contents |= {f"data/{name}": content for name, content in samples.items()}
    if taken := [name for name in contents if (folder / name).exists()]:
        raise ConfigError(f"{folder / taken[0]} exists already; nothing was written")
    try:
        for name, content in contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        with (folder / ".gitignore").open("a") as ignored:
            ignored.write("\n.catalog/\nmasked/\nconverted/\n.tmp_dagster_home*/\n")
    except OSError as error:
        raise ConfigError(f"cannot write to {folder}: {safe_message(error)}") from None


def _files_in(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _files_in(entry, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry.read_bytes()
