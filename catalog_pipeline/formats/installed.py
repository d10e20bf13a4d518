"""The formats that other packages install as entry points."""

from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points

from catalog_pipeline.formats.format import Format
from catalog_pipeline.formats.packing import PACKING_SUFFIXES
from catalog_pipeline.schemas.languages import SUFFIXES as SCHEMA_SUFFIXES

GROUP = "catalog_pipeline.formats"


@dataclass
class Installed:
    formats: dict[Format, str] = field(default_factory=dict)  # Each has the module of its entry point.
    failures: list[str] = field(default_factory=list)  # Each says why an entry point cannot be used.


@cache
def load_installed(built_in: tuple[Format, ...], _search_path: tuple[str, ...]) -> Installed:
    """Load the entry points. One that is broken, or that clashes with another format, is left out."""
    loaded, failures = {}, {}
    for entry in sorted(entry_points(group=GROUP), key=lambda each: (each.name, each.value)):
        try:
            if isinstance(found := entry.load(), Format):
                loaded[found] = entry
            else:
                failures[entry] = "it is not a catalog_pipeline.Format"
        except (Exception, SystemExit) as error:  # noqa: BLE001 - another package may raise anything
            failures[entry] = f"{type(error).__name__}: {error}"
    for format, entry in loaded.items():
        if clash := _clash(format, [each for each in (*built_in, *loaded) if each is not format]):
            failures[entry] = clash
    return Installed(
        {format: entry.module for format, entry in loaded.items() if entry not in failures},
        [f"the format '{each.name}' ({each.value}) cannot be used: {why}" for each, why in failures.items()],
    )


def _clash(format: Format, others: list[Format]) -> str | None:
    """Return what the format claims that is taken, or None if it claims nothing of the kind."""
    if format.default_for or format.needs_schema:
        return "each schema language has its format already"
    if shared := _claims(format) & {*SCHEMA_SUFFIXES, *PACKING_SUFFIXES} - {".json"}:
        return f"{min(shared)} is the suffix of a schema or of a compressed file"
    for other in others:
        if shared := _claims(format) & _claims(other):
            return f"the format {other.name} has the name or suffix {min(shared)[1:]} too"
        for name, kind in format.all_settings.items():
            if other.all_settings.get(name, kind) is not kind:
                return f"the format {other.name} has a setting `{name}` of another type"
    return None


def _claims(format: Format) -> set[str]:
    """Return its suffixes, and its name as one, because `--to` takes either."""
    return {f".{format.name}", *format.suffixes, *format.recognizers}
