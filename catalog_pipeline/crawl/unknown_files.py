"""Names and counts the files of kinds that the product does not read, and so never copies."""

from collections import Counter
from collections.abc import Sequence

from catalog_pipeline.crawl.members import leave_out
from catalog_pipeline.crawl.source import Source
from catalog_pipeline.crawl.unread_names import SUFFIXES
from catalog_pipeline.formats.registry import all_formats, suffix_of, with_failures
from catalog_pipeline.sources.part import Part


def report_unknown(source: Source, files: Sequence[Part]) -> None:
    for file in files:
        leave_out(source, file, _cause(source, file))
    if kinds := Counter(_kind(file.path) for file in files):
        counts = ", ".join(f"{count:,} {kind}" for kind, count in sorted(kinds.items(), key=_most_first))
        source.warn(".", f"{len(files):,} file(s) of other kinds are never copied: {counts}")


def _cause(source: Source, file: Part) -> str:
    suffix = suffix_of(file.path)
    if likely := [each.name for each in all_formats() if suffix and suffix in each.recognizers]:
        return f"unknown format: its content is no regular {' or '.join(likely)}; if it is, set `suffixes`"
    cause = "unknown format" if suffix else "unknown format: the name has no suffix"
    if file.container:
        return cause
    known = {*source.config.suffixes}.union(*(each.suffixes for each in all_formats() if each.is_scanned))
    return with_failures(f"{cause}; known are {' '.join(sorted(known))}")


def _kind(path: str) -> str:
    """Return a file's suffix, unless it may be a word of its name, as in `first.last`."""
    suffix = suffix_of(path)
    if not suffix:
        return "without a suffix"
    return suffix if SUFFIXES.fullmatch(f"_{suffix}", 1) else "with another suffix"


def _most_first(entry: tuple[str, int]) -> tuple[int, str]:
    return -entry[1], entry[0]
