"""Layouts, which say how a cell is put together from the names of its record.

`{1:upper}, {0:initial}.` is the second source in capitals, a comma, and the initial of the first source.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial, reduce

import pyarrow as pa
import pyarrow.compute as pc

_TITLE = r"(?:mr|mrs|ms|miss|mx|dr|prof|sir|rev|herr|frau|mme|mlle|sr|sra|srta|dott|dhr|mevr)\.?"
_SUFFIX = r"(?:jr|sr|ii|iii|iv|md|phd|dds|dvm|esq)\.?"
_AROUND = rf"(?i)^\s*(?:{_TITLE} +)*|(?:,? {_SUFFIX}| ?(?:様|さん|先生|女士|님))*\s*$"
_PIECE = re.compile(r"\{(\d+)((?::\w+)*)\}")


def _rewrite(pattern: str, replacement: str) -> Callable[[pa.Array], pa.Array]:
    return partial(pc.replace_substring_regex, pattern=pattern, replacement=replacement)


FORMS: dict[str, Callable[[pa.Array], pa.Array]] = {
    "first": _rewrite(r",? .*", ""),
    "second": _rewrite(r"^\S*(?: +(\S+) .*|.*)$", r"\1"),  # of three words or more
    "last": _rewrite(r".* ", ""),
    "initial": partial(pc.utf8_slice_codeunits, start=0, stop=1),
    "initials": _rewrite(r"([^ -])[^ -]*[ -]*", r"\1"),
    "dotted": _rewrite(r"([^ -])[^ -]*[ -]*", r"\1."),
    "upper": pc.utf8_upper,
    "lower": pc.utf8_lower,
}


def without_titles(names: pa.Array) -> pa.Array:
    """Return the names without padding, titles and suffixes, and an empty text for a null."""
    names = names.fill_null("")
    return names if pc.all(pc.utf8_is_alpha(names)).as_py() else _rewrite(_AROUND, "")(names)


def piece(source: int, forms: Sequence[str]) -> str:
    return "{" + ":".join([str(source), *forms]) + "}"


def in_forms(names: pa.Array, forms: Sequence[str]) -> pa.Array:
    return reduce(lambda texts, form: FORMS[form](texts), forms, names)


def sources_in(layout: str) -> list[int]:
    return [int(source) for source, _ in _PIECE.findall(layout)]


def renumbered(layout: str, kept: Sequence[int]) -> str:
    """Return the layout for a list that has only these of the sources."""
    return _PIECE.sub(lambda found: f"{{{kept.index(int(found[1]))}{found[2]}}}", layout)


def laid_out(layout: str, sources: Sequence[pa.Array]) -> pa.Array:
    """Fill the layout from each row's names, which have no titles. Give null where one of them is empty."""
    head, *rest = _PIECE.split(layout)
    parts = [head]
    for source, forms, between in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        texts = in_forms(sources[int(source)], forms.split(":")[1:])
        parts += [pc.if_else(pc.equal(texts, ""), None, texts), between]
    return pc.binary_join_element_wise(*parts, "")
