"""What a schema declares about personal data, beside what its fields look like."""

from collections.abc import Iterable, Mapping

from catalog_pipeline.model.datasets import Check
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.store.documents import DECLARED, SubjectDataset
from catalog_pipeline.store.subjects import StoredSchema

_ANSWERS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_FIELDS_SHOWN = 10


def annotated(fields: Iterable[Field]) -> dict[str, bool]:
    """What the fields' own `pii` annotations say, by shown path."""
    return _answers(
        {show_path(node.path): node.get("annotations") for node in fields if node.get("annotations")}
    )


def declared(schema: StoredSchema, field_tags: Mapping[str, Mapping[str, str]]) -> dict[str, bool]:
    """By an annotation or a column tag. A record speaks for its fields, and any yes outweighs a no."""
    found = _answers(field_tags)
    for path, answer in schema.annotated.items():
        found[path] = answer or found.get(path, False)
    for path, parent in schema.parents.items():
        if parent in found:
            found[path] = found[parent] or found.get(path, False)
    return found


def is_misdeclared(node: Field) -> bool:
    return node.pii and node.get(DECLARED) is False


def declarations_check(dataset: SubjectDataset) -> Check:
    wrong = [
        f"{path} ({classification or 'by review'})"
        for path, classification in dataset.personal.items()
        if dataset.declared.get(path) is False
    ]
    if not wrong:
        return Check(DECLARED, True, "no field that looks personal is declared otherwise")
    more = f" and {len(wrong) - _FIELDS_SHOWN:,} more" if len(wrong) > _FIELDS_SHOWN else ""
    return Check(
        DECLARED, False, f"declared pii: false, but personal: {', '.join(wrong[:_FIELDS_SHOWN])}{more}"
    )


def _answers(statements: Mapping[str, Mapping[str, object]]) -> dict[str, bool]:
    found: dict[str, bool] = {}
    for key in filter(_is_pii, set().union(*statements.values())):
        for path, values in statements.items():
            if (answer := _ANSWERS.get(str(values.get(key)).strip().lower())) is not None:
                found[path] = answer or found.get(path, False)
    return found


def _is_pii(key: str) -> bool:
    """Also as a Protobuf option with its package, and as a JSON Schema extension."""
    return key.lower().rpartition(".")[2] in ("pii", "x-pii")
