"""Shares many new subjects among helper processes, which make their rows. The caller only writes them.

Run as a module, this file is such a helper. It is not forked, because a run's process has threads.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from typing import NamedTuple

from catalog_pipeline.formats.helper_processes import PROCESSES
from catalog_pipeline.lineage.drafts import Draft, Drafter
from catalog_pipeline.lineage.jq.programs import Evaluator
from catalog_pipeline.lineage.jq.sandbox import SECONDS, LimitError, Sandbox
from catalog_pipeline.lineage.mapping import Mapping
from catalog_pipeline.lineage.updates import annotate_all, mapping_inputs, read_subject
from catalog_pipeline.model.lists import batched
from catalog_pipeline.model.subjects import subject_key
from catalog_pipeline.registries.base import Subject

LEAST_SHARED = 2000  # fewer subjects are stored before helpers have paid for their start

_MOST_HELPERS = 3  # more would wait for the writer
_AT_ONCE = 10  # so few subjects stay in the processor's cache until they are rows

_Helper = subprocess.Popen[bytes]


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
        helpers = [stack.enter_context(_helper()) for _ in batches[: min(PROCESSES, _MOST_HELPERS)]]
        for helper, batch in zip(helpers, batches, strict=False):
            _send(helper, drafter)
            _send(helper, batch)
        for number in range(len(batches)):
            helper, following = helpers[number % len(helpers)], number + len(helpers)
            draft = _answer(helper)
            if following < len(batches):
                _send(helper, batches[following])
            yield draft


@contextmanager
def _helper() -> Iterator[_Helper]:
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    helper = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    try:
        yield helper
    except BaseException:
        helper.kill()
        raise
    finally:
        helper.communicate()  # at the end of its input, it closes its sandbox


def _send(helper: _Helper, request: object) -> None:
    assert helper.stdin
    try:
        pickle.dump(request, helper.stdin)
        helper.stdin.flush()
    except Exception:  # noqa: BLE001 - it has died, or the request cannot be pickled
        helper.kill()


def _answer(helper: _Helper) -> Draft | None:
    assert helper.stdout
    try:
        draft: Draft = pickle.load(helper.stdout)
    except Exception:  # noqa: BLE001 - it has ended, or has written something else
        helper.kill()  # or each would wait for the other to read
        return None
    return draft


def _draft(batch: Batch, drafter: Drafter, evaluator: Evaluator) -> Draft:
    draft = Draft()
    for subjects in batched(batch.subjects, _AT_ONCE):
        keys = (subject_key(drafter.registry, subject.name) for subject in subjects)
        updates = [read_subject(*each, None, drafter.verdicts) for each in zip(keys, subjects, strict=True)]
        evaluator.start(mapping_inputs(updates))
        annotate_all(updates, batch.mapping, batch.mapping_version, evaluator.finish())
        if evaluator.overtime >= SECONDS:
            raise LimitError("only the run can count the stops of an expression over all subjects")
        for update in updates:
            drafter.add(draft, update)
    return draft


def _serve(sandbox: Sandbox) -> None:
    """Answer until the end of the input raises, or anything else does."""
    gc.disable()
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    drafter, evaluator_of = pickle.load(requests), cache(partial(Evaluator, sandbox=sandbox))
    gc.freeze()
    while True:
        batch = pickle.load(requests)
        answers.write(pickle.dumps(_draft(batch, drafter, evaluator_of(batch.mapping))))
        answers.flush()
        gc.collect(0)  # quick, now that the draft is gone


if __name__ == "__main__":
    try:
        with closing(Sandbox()) as own:
            _serve(own)
    finally:
        os._exit(0)  # the run waits for this, and the interpreter is slow to clean up
