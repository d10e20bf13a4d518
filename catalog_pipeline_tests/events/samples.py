"""Events for the tests of pipelines."""

import json
from pathlib import Path

from catalog_pipeline.model.types import EventType, Kind

ORDERS = [
    {"id": 1, "total": 20.5, "ship": {"country": "DE", "zone": 3}, "items": [{"sku": "A", "qty": 2}]},
    {"id": 2, "total": 310.0, "ship": {"country": "FR"}, "items": [], "gift": True},
    {"id": 3, "total": None, "ship": None, "items": [{"sku": "B", "qty": 1}, {"sku": "C", "qty": 5}]},
]


def of(kind, **options):
    return EventType(Kind(kind), nullable=True, **options)


def record(**members):
    return EventType(Kind.RECORD, nullable=True, members=members)


def jsonl(name, values):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("".join(json.dumps(value) + "\n" for value in values))
    return name


def lines(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def avsc(name, **fields):
    listed = [{"name": field, "type": type} for field, type in fields.items()]
    Path(name).write_text(json.dumps({"type": "record", "name": "Row", "fields": listed}))
    return name


def files():
    return sorted(path.name for path in Path().iterdir())
