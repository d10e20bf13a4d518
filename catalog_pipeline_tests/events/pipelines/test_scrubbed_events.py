import json

from catalog_pipeline.events.pipelines.runner import run_pipeline
from catalog_pipeline_tests.events.samples import lines

NOTES = {
    "Spoke with Ivo Zwetschke about the delay": "Spoke with [NAME] about the delay",
    "Send the refund form to una.keel@example.org": "Send the refund form to [EMAIL]",
    "The parcel arrived late": "The parcel arrived late",
    None: None,
}


def test_a_mask_transform_scrubs_with_labels(project):
    tickets = [{"id": at, "ticket": {"note": note}} for at, note in enumerate(NOTES)]
    project.write({"tickets.jsonl": "".join(json.dumps(ticket) + "\n" for ticket in tickets)})
    scrub = {"mask": {"ticket.note": {"method": "scrub", "labels": True}}}
    project.configure(
        pipelines={"daily": {"input": "in/tickets.jsonl", "transforms": [scrub], "output": "safe.jsonl"}}
    )
    run_pipeline(project.workspace, "daily")
    assert lines(project.root / "safe.jsonl") == [
        {"id": at, "ticket": {"note": note}} for at, note in enumerate(NOTES.values())
    ]
