"""Rewrites stored rows in place, for a purge that must reach every version."""

from collections.abc import Callable, Iterable

import lz4.frame
import orjson
from sqlalchemy import Connection, select, update

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.serial import Json, field_from_json, field_to_json
from catalog_pipeline.store.database import upsert
from catalog_pipeline.store.outbox import outbox
from catalog_pipeline.store.tables import fields, unindexed, versions


def rewrite_fields(
    connection: Connection, datasets: Iterable[Dataset], change: Callable[[Field], Field]
) -> list[tuple[Field, Field]]:
    """Change the present and past fields of these datasets. Return each old and new pair."""
    changed = []

    def rewritten(document: Json) -> Json:
        if (new := change(old := field_from_json(document))) == old:
            return document
        changed.append((old, new))
        return document | field_to_json(new)

    for dataset in datasets:
        key = dataset.key
        for row in connection.execute(select(fields).filter_by(dataset=key)).all():
            if (document := rewritten(row.document)) is not row.document:
                place = {"dataset": key, "position": row.position}
                connection.execute(update(fields).filter_by(**place).values(document=document))
                mark = upsert(connection, unindexed).values(dataset=key, platform=dataset.platform)
                connection.execute(mark.on_conflict_do_nothing())
        for row in connection.execute(select(versions).filter_by(dataset=key)).all():
            stored = row.document["fields"] or []
            if (nodes := list(map(rewritten, stored))) != stored:
                statement = update(versions).filter_by(dataset=key, number=row.number)
                connection.execute(statement.values(document=row.document | {"fields": nodes}))
    return changed


def rewrite_events(connection: Connection, change: Callable[[Json], Json]) -> None:
    """Change the OpenLineage events that have not been delivered."""
    for number in connection.scalars(select(outbox.c.id)).all():
        packed = connection.scalars(select(outbox.c.event).filter_by(id=number)).one()
        if (new := change(old := orjson.loads(lz4.frame.decompress(packed)))) != old:
            event = lz4.frame.compress(orjson.dumps(new))
            connection.execute(update(outbox).filter_by(id=number).values(event=event))
