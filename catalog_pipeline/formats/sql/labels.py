"""Finds the column that a statement gives each of its literals to, or compares it with."""

from collections.abc import Sequence

from catalog_pipeline.formats.sql.tokens import (
    CLOSING,
    LITERALS,
    NAMES,
    OPENING,
    Tokens,
    after,
    find,
    key_at,
    name_of,
    outermost,
    split,
)

_COMPARISONS = {"=", "<>", "!=", "IN", "LIKE", "ILIKE", "~"}
_PASSED = {"ANY", "ALL", "ARRAY", "NOT", "VARYING", "BINARY", "DATE", "TIMESTAMP"}
_ARITHMETIC = {"+", "-", "*", "/", "%"}
_AFTER_SELECTED = {"FROM", "WHERE", "UNION", "ON", "RETURNING"}


def labels_of(tokens: Tokens) -> dict[int, str]:
    """Return by its start the name of each literal in `name = …`, `name IN (…)` or `name … DEFAULT …`."""
    labels = {}
    subject = item = label = ""  # the latest name, the first one of a definition, and the one in force
    depth = label_depth = 0
    for at, token in enumerate(tokens):
        before, following = key_at(tokens, at - 1), key_at(tokens, at + 1)
        depth += (token.key in OPENING) - (token.key in CLOSING)
        if token.key in _COMPARISONS or token.key == "DEFAULT":
            label, label_depth = item if token.key == "DEFAULT" else subject, depth
        elif token.kind in LITERALS or (token.text.startswith(b'"') and before == "=" and following != "."):
            if label and not (token.kind == "number" and _ARITHMETIC & {before, following}):
                labels[token.start] = label
        elif token.kind in NAMES and before != "::" and token.key not in _PASSED:
            if following != "(" and not (before == "." and key_at(tokens, at - 3) == "::"):
                subject, label = name_of(token), ""
            if before in ("COLUMN", "ADD") or (before in ("(", ",") and depth == 1):
                item = name_of(token)
        elif depth < label_depth or (token.key == "," and depth == label_depth):
            label = ""
    return labels


def selected_labels(tokens: Tokens, columns: Sequence[str]) -> dict[int, str]:
    """Return the columns that `INSERT … SELECT` gives its literals to, by the literals' starts."""
    labels = {}
    starts = [at for at in outermost(tokens) if tokens[at].key == "SELECT"]
    for start, end in zip(starts, [*starts[1:], len(tokens)], strict=False):
        selected = after(tokens[start + 1 : end], ("DISTINCT",))
        items = split(selected[: find(selected, _AFTER_SELECTED)])
        for column, item in zip(columns, items if len(items) == len(columns) else (), strict=False):
            own = [token for token in item if token.kind == "string"] or item[: find(item, ("AS", "::"))]
            if len(own) == 1 and own[0].kind in LITERALS and key_at(item, 1) != "SELECT":
                labels[own[0].start] = column
    return labels
