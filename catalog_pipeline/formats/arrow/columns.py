"""Gives the declared fields of a flat table the paths that its Arrow chunks show."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import pyarrow as pa

from catalog_pipeline.formats.arrow.tree import Tree
from catalog_pipeline.model.fields import Field


def with_shown_names(fields: Sequence[Field], is_personal: Callable[[str], bool]) -> list[Field]:
    """Return the fields with their names trimmed, and as `column<N>` where a name is a personal value."""
    tree = Tree(pa.schema((node.path[0], pa.string()) for node in fields), is_personal)
    return [replace(node, path=path) for node, path in zip(fields, tree.leaves, strict=True)]
