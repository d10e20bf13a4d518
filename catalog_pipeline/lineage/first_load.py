"""Shares many new subjects among helper processes, which make their rows. The caller only writes them.

Run as a module, this file is such a helper. It is not forked, because a run's process has threads.
"""

import gc
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from typing import Any, NamedTuple

from catalog_pipeline.formats.helper_processes import PROCESSES
from catalog_pipeline.lineage.drafts import Draft, Drafter
from catalog_pipeline.lineage.jq.programs import Evaluator
from catalog_pipeline.lineage.jq.sandbox import Sandbox
from catalog_pipeline.lineage.mapping import Mapping
from catalog_pipeline.lineage.updates import annotate_all, mapping_inputs, read_subject
from catalog_pipeline.model.lists import batched
from catalog_pipeline.model.subjects import subject_key
from catalog_pipeline.registries.base import Subject

LEAST_SHARED = 2000  # fewer subjects are stored before helpers have paid for their start

_MOST_HELPERS = 3  # more would wait for the writer
_AT_ONCE = 10  # so few subjects stay in the processor's cache until they are rows


class Batch(NamedTuple):
    """New subjects of one schema type, with its mapping."""

    subjects: list[Subject]
    mapping: Mapping
    mapping_version: int | None


def shared_drafts(batches: Sequence[Batch], drafter: Drafter) -> Iterator[Draft | None]:
    """Yield each batch's draft, or None if helpers are not worth starting, or if its helper has failed."""
    if PROCESSES == 1 or sum(len(batch.subjects) for batch in batches) < LEAST_SHARED:
        yield from [None] * len(batches)
        return
    with ExitStack() as stack:
        helpers = [_start(stack) for _ in batches[: min(PROCESSES, _MOST_HELPERS)]]
        for helper, batch in zip(helpers, batches, strict=False):
            _send(helper, drafter)
            _send(helper, batch)
        for number in range(len(batches)):
            helper, following = helpers[number % len(helpers)], number + len(helpers)
            draft = _answer(helper)
            if following < len(batches):
                _send(helper, batches[following])
            yield draft


def _start(stack: ExitStack) -> "subprocess.Popen[bytes]":
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    helper = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    stack.callback(helper.communicate)
    stack.callback(helper.kill)
    return helper


def _send(helper: Any, request: object) -> None:
    try:
        pickle.dump(request, helper.stdin)
        helper.stdin.flush()
    except Exception:  # noqa: BLE001 - it has died, or the request cannot be pickled
        helper.kill()


def _answer(helper: Any) -> Draft | None:
    with suppress(EOFError, pickle.UnpicklingError):
        draft: Draft = pickle.load(helper.stdout)
        return draft
    return None


def _draft(batch: Batch, drafter: Drafter, evaluator: Evaluator) -> Draft:
    draft = Draft()
    for subjects in batched(batch.subjects, _AT_ONCE):
        keys = (subject_key(drafter.registry, subject.name) for subject in subjects)
        updates = [read_subject(*each, None, drafter.verdicts) for each in zip(keys, subjects, strict=True)]
        evaluator.start(mapping_inputs(updates))
        annotate_all(updates, batch.mapping, batch.mapping_version, evaluator.finish())
        for update in updates:
            drafter.add(draft, update)
    return draft


def _serve() -> None:
    """Answer until the end of the input raises."""
    gc.disable()
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    drafter, evaluator_of = pickle.load(requests), cache(partial(Evaluator, sandbox=Sandbox()))
    gc.freeze()
    while True:
        batch = pickle.load(requests)
        answers.write(pickle.dumps(_draft(batch, drafter, evaluator_of(batch.mapping))))
        answers.flush()
        gc.collect(0)  # quick, now that the draft is gone


if __name__ == "__main__":
    _serve()
