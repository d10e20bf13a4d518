"""A registry of many subjects: its first load, an unchanged cycle, and a new mapping.

Run as a script, this file is each of the timed processes, so it imports little at the top.
"""

import json
import random
import shutil
import sys
from pathlib import Path

from catalog_pipeline_tests.benchmarks.timing import Timing, measure, report

SUBJECTS, FIELDS = 10_000, 30
TICK_SECONDS = 60

_PERSONAL = ("email", "first_name", "last_name", "phone", "date_of_birth", "iban", "ip_address")
_THINGS = ("order", "parcel", "invoice", "route", "depot", "plan", "batch", "ticket")
_PLAIN = [f"{thing}_{end}" for thing in _THINGS for end in ("id", "status", "count", "code", "total", "at")]
_TYPES = ("string", "long", "double", "boolean", ["null", "string"])


def lineage(bench):
    from catalog_pipeline_tests.registries.server import RegistryServer

    count, folder = min(SUBJECTS, bench.rows), bench.folder / "lineage"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with RegistryServer() as server, (folder / "schemas.jsonl").open("w") as schemas:
        for number in range(count):
            text = json.dumps(_schema(number))
            server.register(f"topic-{number}-value", text)
            print(text, file=schemas)
        registry = {"type": "confluent", "url": server.url, "mappings": {"avro": "mapping.json"}}
        (folder / "catalog.yaml").write_text(json.dumps({"registries": {"events": registry}}))
        load, remap, unchanged, peer = ([sys.executable, __file__, step, folder] for step in _STEPS)
        first = measure(load)
        again, quiet, bare = bench.race(remap, unchanged, peer)
    report(f"first load of {count:,} subjects, with the search index", first, "a jq call per schema", bare)
    report(f"new mapping for {count:,} subjects, stored", again, "a jq call per schema", bare)
    report(f"unchanged cycle of {count:,} subjects", quiet, "the sensor's tick", Timing(TICK_SECONDS, 0))


def _schema(number):
    """No two have the same fields or descriptions, so that no cache flatters the result."""
    chance = random.Random(number)
    names = chance.sample([*_PERSONAL, *_PLAIN], FIELDS)
    notes = {
        "description": f"Events of topic {number}",
        "owner": f"team-{number % 40}@example.org",
        "domain": chance.choice(_THINGS),
        "doc_link": f"https://wiki.example.org/topics/{number}",
        "tags": [f"tier-{number % 3}", "streaming"],
    }
    fields = [
        {
            "name": name,
            "type": "string" if name in _PERSONAL else chance.choice(_TYPES),
            "notes": {"description": f"The {name} in topic {number}", "pii": name in _PERSONAL}
            | ({"class": "restricted"} if name in _PERSONAL else {}),
        }
        for name in names
    ]
    return {"type": "record", "name": f"Event{number}", "notes": notes, "fields": fields}


def _mapping(edition):
    """Each edition renames a tag of the subject and one of every field."""

    def entry(note, key=None, is_required=True):
        return {"expression": f".notes.{note}", "is_required": is_required} | ({"key": key} if key else {})

    ops = {
        "add_tags": entry("tags"),
        "add_ownership": entry("owner"),
        "add_documentation": entry("description"),
        "add_resources": entry("doc_link", is_required=False),
    }
    columns = [
        entry("description", f"Meaning {edition}"),
        entry("pii", "PII"),
        entry("class", "Class", False),
    ]
    return {
        "mappings": {"ops": ops, "custom_tags": [entry("domain", f"Domain {edition}")]},
        "column_mappings": {"custom_tags": columns},
    }


def _workspace(folder):
    from catalog_pipeline.cli.process_settings import do_without_pandas, tune_process

    tune_process()
    do_without_pandas()
    from catalog_pipeline.workspace.workspace import Workspace

    return Workspace(folder / "catalog.yaml")


def _load(folder):
    """As a run in Dagster does it."""
    workspace = _workspace(folder)
    from catalog_pipeline.views.index import index_entry, update_index

    _evaluate(workspace, index=index_entry)
    update_index(workspace, ["events"])


def _remap(folder):
    _evaluate(_workspace(folder))


def _evaluate(workspace, **options):
    from catalog_pipeline.lineage.sync import evaluate

    (workspace.root / "mapping.json").write_text(json.dumps(_mapping(random.getrandbits(24))))
    outcome, _ = evaluate(workspace, "events", turn=0, **options)
    assert outcome["new_versions"] == outcome["subjects"] > outcome["issues"] == 0


def _unchanged(folder):
    workspace = _workspace(folder)
    from catalog_pipeline.lineage.sync import pending

    assert pending(workspace, "events", turn=1) is None


def _peer(folder):
    """The same expressions in one program, with nothing checked or kept."""
    import jq

    mapping = _mapping(0)
    own = [*mapping["mappings"]["ops"].values(), *mapping["mappings"]["custom_tags"]]
    lists = (own, mapping["column_mappings"]["custom_tags"])
    program = jq.compile(
        "[{}, [.fields[] | [{}]]]".format(*(", ".join(e["expression"] for e in x) for x in lists))
    )
    with (folder / "schemas.jsonl").open() as schemas:
        for line in schemas:
            program.input_text(line).first()


_STEPS = {"load": _load, "remap": _remap, "unchanged": _unchanged, "peer": _peer}

if __name__ == "__main__":
    _STEPS[sys.argv[1]](Path(sys.argv[2]))
