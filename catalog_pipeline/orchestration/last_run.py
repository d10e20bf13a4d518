"""Decides when a sensor may start a run: never during another, and ever more slowly after failures."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import dagster as dg

ATTEMPT_TAG = "catalog_pipeline/attempt"
_FIRST_WAIT_SECONDS = 30


@dataclass(frozen=True)
class LastRun:
    record: dg.RunRecord
    patience: float  # the longest wait, in seconds. A run that is silent for so long counts as failed

    @classmethod
    def tagged(cls, instance: dg.DagsterInstance, tag: str, value: str, patience: float) -> "LastRun | None":
        records = instance.get_run_records(dg.RunsFilter(tags={tag: value}), limit=1)
        return cls(records[0], patience) if records else None

    @property
    def tags(self) -> Mapping[str, str]:
        return self.record.dagster_run.tags

    @property
    def is_under_way(self) -> bool:
        return not self.record.dagster_run.is_finished and self._age < self.patience

    @property
    def has_failed(self) -> bool:
        return not (self.record.dagster_run.is_success or self.is_under_way)

    @property
    def next_attempt(self) -> int | None:
        """Return the number of the next attempt after a failed run, or None while it is too early."""
        attempt = int(self.tags.get(ATTEMPT_TAG, 0))
        return (
            attempt + 1 if self._age >= min(_FIRST_WAIT_SECONDS * (2**attempt - 1), self.patience) else None
        )

    @property
    def _age(self) -> float:
        return time.time() - self.record.update_timestamp.timestamp()
