"""Logs and prose: text that is read line by line."""

from catalog_pipeline.formats.format import Format

LOG = Format(
    "log",
    [".log"],
    settings={"encoding": str},
    reader=f"{__name__}.reader:LogReader",
    recognizers={".txt": f"{__name__}.head:holds_log"},
    is_slow=True,
    in_matrix=False,
)
TEXT = Format(
    "text",
    settings={"encoding": str},
    reader=f"{__name__}.reader:ProseReader",
    recognizers={".txt": f"{__name__}.head:holds_prose"},
    is_slow=True,
    in_matrix=False,
)
