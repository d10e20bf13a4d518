"""Where the personal data is, what is masked, what awaits review and what is failing."""

from collections.abc import Collection

from catalog_pipeline.workspace.browsing.describing import facts, issues_of, summary
from catalog_pipeline.workspace.browsing.lists import counts, current
from catalog_pipeline.workspace.browsing.shapes import DatasetSummary, Failure, Overview, Totals
from catalog_pipeline.workspace.workspace import Workspace


def overview(workspace: Workspace, platforms: Collection[str]) -> Overview:
    found = current(workspace, platforms)
    summaries, leaves = [summary(each) for each in found], [node for each in found for node in each.leaves]
    failures = [
        Failure(kind="check", source=each.platform, dataset=each.id, place=i["name"], message=i["message"])
        for each in found
        for i in issues_of(each)
    ]
    return {
        "totals": _totals(summaries),
        "sources": [
            {
                **_totals([each for each in summaries if each["source"] == name]),
                "name": name,
                "kind": "files" if name in workspace.config.sources else "registry",
                "last_run": None,
            }
            for name in sorted(platforms)
        ],
        "classifications": counts(node.classification for node in leaves if node.pii),
        "datasets": sorted(summaries, key=lambda each: -each["personal_fields"])[:10],
        "masked": [],
        "review": counts(facts(node)["why"] for node in leaves),
        "failures": failures,
        "failure_count": len(failures),
    }


def _totals(summaries: list[DatasetSummary]) -> Totals:
    return {
        "datasets": len(summaries),
        "fields": sum(each["fields"] for each in summaries),
        "personal_datasets": sum(bool(each["personal_fields"]) for each in summaries),
        "personal_fields": sum(each["personal_fields"] for each in summaries),
        "awaiting_review": sum(each["awaiting_review"] for each in summaries),
        "issues": sum(each["issues"] for each in summaries),
    }
