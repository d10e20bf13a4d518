"""What comes before and after a run of the whole pipeline."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.serial import Json
from catalog_pipeline.workspace.cataloging import CRAWL, DRIFT
from catalog_pipeline.workspace.copies import masking_job
from catalog_pipeline.workspace.keys import generate_key, how_to_rotate, target_key
from catalog_pipeline.workspace.platforms import Platform, load_platforms
from catalog_pipeline.workspace.reports import dataset_json
from catalog_pipeline.workspace.workspace import Workspace


def prepare_run(config: Path | None) -> tuple[Workspace, list[Platform], str | None]:
    """Finds what is wrong with the configuration before any work. Last comes a notice of a new key."""
    workspace = Workspace.find(config)
    platforms = load_platforms(workspace)
    if not platforms:
        raise ConfigError("catalog.yaml has no sources")
    notice = generate_key(workspace)
    for name in workspace.config.masking.targets:
        workspace.target(name).check_key(target_key(workspace, name).id, how_to_rotate(name))
    return workspace, platforms, notice


def run_report(platforms: Sequence[Platform], run: Callable[[], list[str]]) -> Json:
    """Calls `run`, which gives its failures, and reports what it stored."""
    workspace, started = platforms[0].workspace, datetime.now(UTC)
    targets: Json = {
        name: {"path": str(workspace.target(name).root), "copies": []}
        for name in workspace.config.masking.targets
    }
    report: Json = {"datasets": [], "targets": targets, "problems": [], "warnings": [], "failures": run()}
    with workspace.store.reading() as catalog:
        for platform in platforms:
            outcomes = []
            if crawl := catalog.outcome(platform.name, CRAWL, since=started):
                outcomes.append(crawl)
                report["datasets"] += map(dataset_json, catalog.datasets(platform.name).values())
            for name, target in targets.items():
                if masking := catalog.outcome(platform.name, masking_job(name), since=started):
                    outcomes.append(masking)
                    target["copies"] += masking["copies"]
            # Masking meets a broken file again; the crawl knew the cause.
            problems = {note["file"]: note for outcome in reversed(outcomes) for note in outcome["problems"]}
            report["problems"] += _located(platform, problems.values())
            report["warnings"] += _located(
                platform, (note for outcome in outcomes for note in outcome["warnings"])
            )
    for dataset in report["datasets"]:
        for check in (check for check in dataset["checks"] if not check["passed"]):
            note = {"file": dataset["id"], "message": f"{check['name']}: {check['message']}"}
            report["warnings" if check["name"] == DRIFT else "problems"].append(note)
    return report


def _located(platform: Platform, notes: Iterable[Json]) -> list[Json]:
    return [{**note, "source": platform.name} for note in notes]
