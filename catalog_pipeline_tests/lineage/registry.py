"""Schemas, mappings, and a workspace with one registry, `events`."""

import json

from catalog_pipeline.lineage.sync import evaluate, pending
from catalog_pipeline.store.outbox import Outbox


def record(*fields, **notes):
    """A field is a name, or its whole definition."""
    members = [{"name": each, "type": "string"} if isinstance(each, str) else each for each in fields]
    return {"type": "record", "name": "Event", "notes": notes, "fields": members}


def noted(name, type="string", **notes):
    return {"name": name, "type": type, "notes": notes}


def mapping(custom=None, columns=None, required=True, **ops):
    def entry(expression):
        return {"expression": expression, "is_required": required}

    def tags(given):
        return [{"key": key, **entry(expression)} for key, expression in (given or {}).items()]

    return {
        "mappings": {
            "ops": {f"add_{name}": entry(text) for name, text in ops.items()},
            "custom_tags": tags(custom),
        },
        "column_mappings": {"custom_tags": tags(columns)},
    }


class Events:
    def __init__(self, project, server):
        self.project, self.server = project, server
        self.register, self.command = server.register, project.command
        self.configure()

    def configure(self, mappings=None, **top):
        registry = {"type": "confluent", "url": self.server.url, "retries": 0, "mappings": mappings or {}}
        self.project.configure(registries={"events": registry}, **top)

    def write_mapping(self, document, name="mapping.json"):
        path = self.project.root / name
        path.write_text(json.dumps(document))
        return path

    def set_mapping(self, document, kind="avro"):
        return self.command("mappings", "set", "events", kind, self.write_mapping(document, "given.json"))

    def evaluate(self, everything=False):
        return evaluate(self.project.workspace, "events", 0, everything)[0]

    def pending(self):
        return pending(self.project.workspace, "events", 0)

    def show(self, name="orders"):
        [found] = self.command("show", name, "--json").json["datasets"]
        return found

    def history(self, name="orders"):
        return self.command("history", name, "--json").json["versions"]

    def events(self):
        with self.project.workspace.store.reading() as catalog:
            return [entry.event for entry in Outbox(catalog.connection).entries(1000)]
