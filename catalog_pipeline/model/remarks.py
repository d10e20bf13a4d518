"""The fields that hold remarks about a file, such as its title or a comment, rather than its data."""

import re
from collections.abc import Callable, Iterable

import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.model.buffers import any_of, bytes_of
from catalog_pipeline.model.paths import DOCUMENT, FieldPath

_COMMENTS = ("#comment", "$comment")
_LOCATIONS = ("$schema", "@schemaLocation", "@noNamespaceSchemaLocation")
_OUTSIDE_RECORDS = re.compile(
    r"(?:#text|title|footer|subheader|comments?|description|notes?|remarks?|message|summary"
    r"|author|creator|owner|contact|user(?:_?name)?|login|query"
    r"|(?<![a-z])(?:by|q|search)|(?-i:[a-z]By))$",
    re.I,
)
_MOST_COMMENTS = 0.2  # of the rows. If more start like a comment, that is how the column's values look.


def comment_rows(paths: Iterable[FieldPath], column: Callable[[FieldPath], pa.Array]) -> list[int]:
    """Return the rows of a CSV table that are comment lines, which its reader takes for records."""
    first = next((path for path in paths if path[0] != DOCUMENT), None)
    if first is None:
        return []
    values = column(first)
    if not any_of(bytes_of(values), "#/").any():
        return []
    rows: list[int] = pc.indices_nonzero(pc.match_substring_regex(values, r"^(#+|//)\S* +\pL")).to_pylist()
    return rows if len(rows) <= max(1, _MOST_COMMENTS * len(values)) else []


def is_location(path: FieldPath) -> bool:
    """Return whether the field gives the path or URL of the file's schema."""
    return re.sub(r"^@.*:", "@", path[-1]) in _LOCATIONS


def is_remark(path: FieldPath, repeated: bool) -> bool:
    """Return whether the field is a remark. A list beside the records is data, and so is what it holds."""
    if path[-1] in _COMMENTS or is_location(path):
        return True
    return (
        path[0] == DOCUMENT and (len(path) == 2 or not repeated) and bool(_OUTSIDE_RECORDS.search(path[-1]))
    )
