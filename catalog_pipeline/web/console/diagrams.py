"""Lineage as rows for `drawing.html`: each origin fans out to its own copies, so no two lines ever cross."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from catalog_pipeline.model.plurals import counted
from catalog_pipeline.views.page_models import Copy, DatasetPage, FieldNode
from catalog_pipeline.web.console.renderer import dataset_link

# Words for what masking does with a column, and their tone. One with no tone changes nothing.
_ACTIONS = {
    "keep": ("kept", ""),
    "check": ("copied", ""),
    "open": ("masked inside", "good"),
    "examine": ("not yet examined", "warn"),
    "hold": ("held back", "warn"),
}
_STATES = {"current": "good", "outdated": "warn", "missing": "warn", "unknown": "warn"}


@dataclass(frozen=True)
class Node:
    name: str
    note: str = ""
    tone: str = ""
    address: str | None = None


@dataclass(frozen=True)
class Branch:
    label: str
    tone: str
    end: Node


@dataclass(frozen=True)
class Fan:
    origin: Node
    branches: list[Branch]


def _treatment(action: str, mask: str | None) -> tuple[str, str]:
    """Return the label and the tone for what masking does with a column."""
    if action == "mask":
        return "default mask" if mask == "default" else str(mask), "good"
    return _ACTIONS[action]


def treatments(node: FieldNode) -> dict[tuple[str, str], list[str]]:
    """Return each way in which a field is treated, with the targets that treat it so."""
    targets = defaultdict(list)
    for target, how in node["masks"].items():
        targets[_treatment(how["action"], how["mask"])].append(target)
    return targets


def draw_copies(dataset: DatasetPage) -> list[Fan]:
    branches = []
    for copy in dataset["copies"]:
        masked = sum(column["action"] == "mask" for column in copy["columns"])
        end = Node(copy["target"], copy["state"], _STATES[copy["state"]])
        if copy["files"]:
            branches.append(Branch(f"{masked:,} masked", "good" * bool(masked), end))
        else:
            branches.append(Branch(f"{masked:,} to mask", "", end))
    return [Fan(Node(dataset["summary"]["name"], counted(dataset["summary"]["fields"], "column")), branches)]


def draw_columns(dataset: DatasetPage, copies: Sequence[Copy], everything: bool) -> list[Fan]:
    """Draw each column with a branch for each treatment. Unchanged ones may fold into one row."""
    targets: dict[str, dict[tuple[str, str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for copy in copies:
        for edge in copy["columns"]:
            way = (*_treatment(edge["action"], edge["mask"]), edge["copy"])
            targets[edge["source"]][way].append(copy["target"])

    def named(names: list[str]) -> str:
        return "all targets" if len(names) == len(copies) > 1 else ", ".join(names)

    fans, id = [], dataset["summary"]["id"]
    for node in (*dataset["fields"], *dataset["dropped_fields"]):
        ways = targets[node["path"]].items()
        unmasked = "warn" if node["pii"] or node["exposed_in"] else ""  # so that it is never folded away
        branches = [
            Branch(how, tone or unmasked, Node(path, named(names))) for (how, tone, path), names in ways
        ]
        if branches and (everything or any(branch.tone for branch in branches)):
            note = node["classification"] or ("personal" if node["pii"] else "")
            fans.append(
                Fan(Node(node["path"], note, "pii" * node["pii"], dataset_link(id, node["path"])), branches)
            )
    if copies and (folded := sum(map(bool, targets.values())) - len(fans)):
        rest = counted(folded, "other column" if fans else "column")
        end = Node(rest, named([copy["target"] for copy in copies]))
        fans.append(Fan(Node(rest), [Branch("copied", "", end)]))
    return fans
