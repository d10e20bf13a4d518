"""Checks a workspace before a run of the whole pipeline, and reports on the run afterwards."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from catalog_pipeline.catalog.outcomes import CRAWL, LINEAGE, PIPELINE, masking_job
from catalog_pipeline.catalog.reports import dataset_json, subject_json
from catalog_pipeline.crawl.drift import DRIFT
from catalog_pipeline.crawl.platform import Platform, load_platforms
from catalog_pipeline.lineage.annotations import issue_line, schema_issue
from catalog_pipeline.lineage.outbox import check_transport, deliver
from catalog_pipeline.lineage.registries import open_registry
from catalog_pipeline.masking.targets import how_to_rotate, open_target
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import ConfigError, StorageError
from catalog_pipeline.model.serial import Json
from catalog_pipeline.model.subjects import DECLARED
from catalog_pipeline.runs.execution import check_execution
from catalog_pipeline.workspace.keys import generate_key, target_key
from catalog_pipeline.workspace.workspace import Workspace

_TARGET_PARTS = ("copies", "orphans", "no_longer_joining", "pruned")


def check_workspace(workspace: Workspace) -> list[Platform]:
    """Check the sources, registries and transport without reaching any, and return the sources."""
    for name in workspace.config.registries:
        open_registry(workspace, name)
    check_transport(workspace)
    check_execution(workspace)
    return load_platforms(workspace)


def prepare_run(config: Path | None) -> tuple[Workspace, list[Platform], str | None]:
    """Check the configuration, and return the workspace, its sources and any notice of a new key."""
    workspace = Workspace.find(config)
    platforms = check_workspace(workspace)
    if not (platforms or workspace.config.registries or workspace.config.pipelines):
        raise ConfigError("catalog.yaml has no sources, registries or pipelines")
    if not _has_copies(platforms):
        return workspace, platforms, None
    notice = generate_key(workspace)
    for name in workspace.config.masking.targets:
        with suppress(StorageError):  # masking meets it again, and goes on with the others
            open_target(workspace, name).check_key(target_key(workspace, name).id, how_to_rotate(name))
    return workspace, platforms, notice


def run_report(workspace: Workspace, platforms: Sequence[Platform], run: Callable[[], list[str]]) -> Json:
    """Call `run`, which returns its failures, and report what it stored."""
    started = datetime.now(UTC)
    targets: Json = {
        name: {"path": str(workspace.target_path(name)), **{part: [] for part in _TARGET_PARTS}}
        for name in (workspace.config.masking.targets if _has_copies(platforms) else ())
    }
    report: Json = {"datasets": [], "targets": targets, "registries": [], "problems": [], "warnings": []}
    report["sources"], report["failures"] = [], run()
    with workspace.store.reading() as catalog:
        for platform in platforms:
            outcomes = []
            if crawl := catalog.outcome(platform.name, CRAWL, since=started):
                outcomes.append(crawl)
                counts = {name: crawl[name] for name in ("read", "unchanged")}
                report["sources"].append({"name": platform.name, **counts})
                report["datasets"] += map(dataset_json, catalog.datasets(platform.name).values())
            for name, target in targets.items():
                if masking := catalog.outcome(platform.name, masking_job(name), since=started):
                    outcomes.append(masking)
                    target.update({part: target[part] + masking[part] for part in _TARGET_PARTS})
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
    with workspace.store.reading() as catalog:
        for name in workspace.config.registries:
            if outcome := catalog.outcome(name, LINEAGE, since=started):
                _add_registry(report, name, outcome, catalog.outlines(name).values())
        outcomes = [
            catalog.outcome(name, PIPELINE, since=started) or {} for name in workspace.config.pipelines
        ]
    report["pipelines"] = list(filter(None, outcomes))
    for outcome in report["pipelines"]:
        _add_pipeline_notes(report, outcome)
    report["warnings"] += [{"file": "OpenLineage", "message": text} for text in deliver(workspace).warnings]
    return report


def _add_registry(report: Json, name: str, outcome: Json, datasets: Iterable[Dataset]) -> None:
    """Add a registry to the report. A schema that cannot be read is a problem, and other issues warn."""
    subjects = [dataset for dataset in datasets if not dataset.get("removed")]
    report["problems"] += outcome["problems"]
    for subject in subjects:
        for issue in subject.get("issues", ()):
            kind = "problems" if issue == schema_issue(issue["message"]) else "warnings"
            report[kind].append({"file": subject.id, "message": issue_line(issue)})
        for check in subject.checks:
            if check.name == DECLARED and not check.passed:
                report["warnings"].append({"file": subject.id, "message": check.message})
    listed = [{"id": subject.id, "format": subject.format, **subject_json(subject)} for subject in subjects]
    report["registries"].append({"name": name, "new_versions": outcome["new_versions"], "subjects": listed})


def _has_copies(platforms: Iterable[Platform]) -> bool:
    return any(platform.connector.gives_copies for platform in platforms)


def _add_pipeline_notes(report: Json, outcome: Json) -> None:
    report["problems"] += outcome["problems"]
    report["warnings"] += outcome["warnings"]
    if outcome["rejected"]:
        message = f"{outcome['rejected']:,} event(s) were rejected; they are in {outcome['dead_letters']}"
        report["problems"].append({"file": outcome["pipeline"], "message": message})


def _located(platform: Platform, notes: Iterable[Json]) -> list[Json]:
    return [{**note, "source": platform.name} for note in notes]
