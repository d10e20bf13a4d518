"""Personal data that a topic holds, and that its schema does not declare."""

from catalog_pipeline.detect.strays import cards_by_chance, find_strays
from catalog_pipeline.model.datasets import Check, Dataset
from catalog_pipeline.model.fields import PERSON, Field, Property
from catalog_pipeline.model.lists import first_few
from catalog_pipeline.model.paths import show_path
from catalog_pipeline.model.snapshots import Snapshot
from catalog_pipeline.model.subjects import DECLARED
from catalog_pipeline.plugins.pii import is_annotated

_FIELDS_SHOWN = 25


class Strays:
    """Finds the odd personal value in a field that is not personal. In files, masking does."""

    def run(self, dataset: Dataset, snapshot: Snapshot) -> None:
        for node in dataset.leaves:
            if not (node.pii or node.is_opened or node.is_judged):
                strays = find_strays(snapshot.sample.column(node.path), cards=False)
                if strays.found or not cards_by_chance(strays.cards, strays.card_lookalikes):
                    node.set("strays", Property(True, "strays"))


def undeclared_check(dataset: Dataset) -> Check:
    found = [
        f"{show_path(node.path)} ({(node.classification or 'by review') if node.pii else 'stray values'})"
        for node in dataset.leaves
        if _holds_personal_data(node) and not _is_declared(dataset, node)
    ]
    if not found:
        return Check(DECLARED, True, "no personal data was found that is not declared")
    return Check(
        DECLARED, False, f"personal, but no schema declares it: {first_few(found, most=_FIELDS_SHOWN)}"
    )


def _holds_personal_data(node: Field) -> bool:
    return node.seen and (node.pii or (bool(node.get("strays")) and not node.is_judged))


def _is_declared(dataset: Dataset, node: Field) -> bool:
    """Return whether a schema declares the field personal or, where no schema has it, a person has."""
    return is_annotated(dataset, node) or (not node.get("declared") and node.origin("pii") == PERSON)
