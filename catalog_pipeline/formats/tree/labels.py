"""Detects values that are named by a label beside them, as in `{"name": "email", "value": ...}`.

In one column they would be judged together, and all be masked alike or not at all.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from catalog_pipeline.formats.csv.header import is_label

_LABEL = re.compile(
    r"n|key|label|(attr(ibute)?|column|field|property)?[_-]?name|field|property", re.IGNORECASE
)
_VALUE = re.compile(r"val|(attr(ibute)?|field|property|string)?[_-]?values?", re.IGNORECASE)
_ASIDE = re.compile(r"(data|value)?_?type|id|nil|null|format", re.IGNORECASE)
_LEAST_FAMILIAR = 0.2


def label_key(keys: Iterable[Any]) -> Any:
    return next((key for key in keys if isinstance(key, str) and _LABEL.fullmatch(key)), None)


def is_value_key(key: Any) -> bool:
    return isinstance(key, str) and bool(_VALUE.fullmatch(key))


def is_bare(keys: Iterable[Any]) -> bool:
    """Return whether the keys are only a label, a value and details such as a type or an id."""
    return all(label_key([key]) or is_value_key(key) or _ASIDE.fullmatch(str(key)) for key in keys)


def name_fields(labels: Sequence[Any], is_data: Callable[[str], bool]) -> bool:
    """Return whether labels are the names of fields, and not of people or things that each have a value."""
    if any(type(label) is not str for label in labels) or len(distinct := set(labels)) < 2:
        return False
    familiar = sum(map(is_label, distinct)) / len(distinct)
    recur = len(labels) >= 2 * len(distinct)
    return familiar >= (_LEAST_FAMILIAR if recur else 0.5) and not any(map(is_data, distinct))
