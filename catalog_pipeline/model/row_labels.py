"""Says which field labels another field's values, as `meta_key` labels `meta_value`."""

from dataclasses import dataclass
from typing import Any, Self

from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath, parse_path, show_path

# A field that is opened by its labels has this value of `embedded`, and the property `ROW_LABELS`.
LABELLED = "labelled"
ROW_LABELS = "row_labels"

# The name of the field for the values whose labels have no field of their own.
OTHER = "#other"
# The name of the field for those of them that cannot be personal, such as flags and small numbers.
PLAIN = "#plain"


@dataclass(frozen=True)
class RowLabels:
    field: FieldPath  # it holds the labels
    names: tuple[str, ...]  # the labels whose values are fields of their own

    @classmethod
    def of(cls, node: Field) -> Self | None:
        """Return the labels by which a field is opened, or None. Without any, all values are `OTHER`."""
        if node.get("embedded") != LABELLED:
            return None
        stored = node.get(ROW_LABELS, {})
        return cls(parse_path(stored.get("field", "")), tuple(stored.get("names", ())))

    def to_json(self) -> dict[str, Any]:
        return {"field": show_path(self.field), "names": list(self.names)}
