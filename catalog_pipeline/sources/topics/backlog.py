"""The messages of a topic that a consumer group has not read yet, in batches of bounded size."""

import math
from collections.abc import Iterator

from catalog_pipeline.sources.topics.messages import Message
from catalog_pipeline.sources.topics.reader import Reader

BATCH_MESSAGES = 100_000
BATCH_BYTES = 64 << 20


class Backlog:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.warnings: list[str] = []
        committed = reader.committed()
        self._ranges = {each: self._unread(each, committed.get(each)) for each in reader.watermarks}
        reader.assign(self._ranges)

    @property
    def remaining(self) -> int:
        """Count the offsets that are left to read, some of which may hold no message."""
        return sum(map(len, self._reader.pending.values()))

    def batches(self, most: int | None) -> Iterator[list[Message]]:
        left = most or math.inf
        while left and (batch := self._reader.batch(min(left, BATCH_MESSAGES), BATCH_BYTES)):
            left -= len(batch)
            yield batch

    def commit(self) -> None:
        """Commit the offsets of all messages that `batches` has given so far."""
        pending = self._reader.pending
        self._reader.commit(
            {
                each: pending[each].start if each in pending else whole.stop
                for each, whole in self._ranges.items()
            }
        )

    def _unread(self, partition: int, committed: int | None) -> range:
        held = self._reader.watermarks[partition]
        if committed is None:
            return held
        if held.start <= committed <= held.stop:
            return range(committed, held.stop)
        if committed < held.start:
            cause = f"up to {held.start - committed:,} message(s) were deleted before they were read"
        else:
            cause = "the saved offset lies past its end, so it is read from its start"
        self.warnings.append(f"partition {partition}: {cause}")
        return held
