"""Writes a file's copy so that it meets the schemas beside its original."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from catalog_pipeline.masking.file_masker import FileMasker, WrittenCopy
from catalog_pipeline.masking.known import Known
from catalog_pipeline.masking.policy import Action, Policy
from catalog_pipeline.masking.validation import Sidecars, with_joint_keys


def write_valid(
    files: FileMasker, file: str, known: Known | None, sidecars: Sidecars, staged: Path
) -> tuple[WrittenCopy, Callable[[], int]]:
    """Write a copy, and write it again where it breaks a key or a condition that spans several fields."""
    write = partial(files.write, file=file, known=known, staged=staged)
    copy, count = write(dataset := sidecars.restored(file))
    for stricter in with_joint_keys(dataset):
        if sidecars.are_keys_unique(file, staged):
            break
        copy, count = write(stricter)
    selection = known.selection if known else None
    is_whole = not selection or selection.records == selection.original_records
    first_breach = partial(sidecars.first_breach, file, staged, is_whole=is_whole)
    if _has_new_values(copy, files.policy) and (breach := first_breach()):
        if conditions := sidecars.conditions(file, copy.dataset):
            copy, count = write(dataset, conditions=conditions)
        if remaining := first_breach() if conditions else breach:
            raise sidecars.error(remaining, conditions)
    return copy, count


def _has_new_values(copy: WrittenCopy, policy: Policy) -> bool:
    return any(
        policy.treatment(copy.dataset.fields.get(path)).action == Action.MASK
        or any((tally.strays, tally.known, tally.strangers))
        for path, tally in copy.tallies.items()
    )
