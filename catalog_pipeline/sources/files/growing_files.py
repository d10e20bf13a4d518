"""Waits for files that are still being written."""

import time

from catalog_pipeline.sources.files.location import Location
from catalog_pipeline.sources.part import Part

# A file that is still growing after this many quiet periods is left for the next run.
_ROUNDS = 10


def is_young(file: Part, quiet_seconds: float) -> bool:
    # A time far in the future comes from a wrong clock, not from a writer.
    return file.modified is not None and abs(time.time() - file.modified) < quiet_seconds


def wait_until_written(
    location: Location, files: list[Part], quiet_seconds: float
) -> tuple[list[Part], list[str]]:
    """Return the files that nobody has written to for `quiet_seconds`, and the paths of the others."""
    current = {file.path: file for file in files}
    young = [file for file in files if is_young(file, quiet_seconds) and location.shows_unfinished_files]
    for _ in range(_ROUNDS):
        if not young:
            break
        newest = max(file.modified or 0 for file in young)
        time.sleep(min(quiet_seconds, max(0.0, newest + quiet_seconds - time.time())))
        young = [now for file in young if (now := _changed(location, file, current))]
    growing = [file.path for file in young]
    return [file for file in current.values() if file.path not in growing], growing


def _changed(location: Location, file: Part, current: dict[str, Part]) -> Part | None:
    try:
        now = current[file.path] = location.info(file.path)
    except FileNotFoundError:
        del current[file.path]
        return None
    return now if now.stamp != file.stamp else None
