"""Where the personal data is, what is masked, what awaits review and what is failing."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import Literal, cast

from catalog_pipeline.model.serial import Json
from catalog_pipeline.store import index_terms as terms
from catalog_pipeline.store.catalog import Catalog
from catalog_pipeline.store.overview import WHOLE, OutcomeParts, Summaries
from catalog_pipeline.workspace.browsing.dataset_shapes import Failure, Masked, Overview, Source, Totals
from catalog_pipeline.workspace.browsing.describing import CHECK, moment
from catalog_pipeline.workspace.browsing.indexing import indexed
from catalog_pipeline.workspace.browsing.lists import MOST_CHOICES, counts, issues_from
from catalog_pipeline.workspace.browsing.shapes import Issue
from catalog_pipeline.workspace.cataloging import CRAWL
from catalog_pipeline.workspace.copies import masking_job
from catalog_pipeline.workspace.events.pipelines import PIPELINE
from catalog_pipeline.workspace.lineage.file_runs import last_failures
from catalog_pipeline.workspace.lineage.subjects import LINEAGE
from catalog_pipeline.workspace.reachability import last_failure
from catalog_pipeline.workspace.workspace import Workspace

_SHOWN = 10  # datasets, and failures of each kind


def overview(workspace: Workspace, platforms: Collection[str]) -> Overview:
    config = workspace.config
    with indexed(workspace, platforms) as catalog:
        summaries = Summaries(catalog.connection, platforms)
        totals = summaries.totals()
        views = [
            _View(workspace, catalog, name)
            for name in (*config.sources, *config.registries)
            if name in platforms
        ]
        failures = [failure for view in views for failure in view.failures()]
        # A pipeline has no tenant, and may read any source.
        if views and len(views) == len(config.sources) + len(config.registries):
            failures += [
                failure for name in config.pipelines for failure in _pipeline_failures(catalog, name)
            ]
        overall = _totals(sum(totals.values(), Counter()))
        top = [each["summary"] for each in summaries.most_personal(_SHOWN)]
        return {
            "totals": overall,
            "sources": [view.source(totals[view.name]) for view in views],
            "classifications": counts(summaries.counts(terms.PERSONAL, MOST_CHOICES)),
            "datasets": sorted(top, key=lambda each: (-each["personal_fields"], each["id"])),
            "masked": [view.masked(target) for view in views for target in view.targets],
            "review": counts(summaries.counts(terms.WHY, MOST_CHOICES)),
            "failures": [
                *_first_of_each(failures),
                *map(_of_issue, issues_from(catalog, platforms, 0, _SHOWN)),
            ],
            "failure_count": len(failures) + overall["issues"],
        }


class _View:
    """One source or registry, by the outcomes of its last runs. It is not asked anything."""

    def __init__(self, workspace: Workspace, catalog: Catalog, name: str) -> None:
        self.name, self._catalog, self._parts = name, catalog, OutcomeParts(catalog.connection)
        self._times = self._parts.times(name)
        config = workspace.config.sources.get(name)
        self._kind: Literal["files", "topics", "registry"] = (
            "registry" if config is None else "topics" if config.kafka else "files"
        )
        self.targets = list(workspace.config.masking.targets) if self._kind == "files" else []

    def source(self, totals: Mapping[str, int]) -> Source:
        at = self._times.get(LINEAGE if self._kind == "registry" else CRAWL)
        return {**_totals(totals), "name": self.name, "kind": self._kind, "last_run": _moment(at)}

    def masked(self, target: str) -> Masked:
        whole = Counter(self._masking(target))
        return {
            "source": self.name,
            "target": target,
            "at": _moment(self._times.get(masking_job(target))),
            "datasets": whole["datasets"],
            "files": whole["files"],
            "records": whole["records"],
            "masked_fields": whole["masked_fields"],
            "failed": whole["failed"],
        }

    def failures(self) -> Iterator[Failure]:
        name = self.name
        if self._kind == "registry":
            if message := last_failure(self._catalog, name):
                yield Failure(kind="registry", source=name, dataset=None, place=name, message=message)
            for file, message in self._problems(LINEAGE).items():
                yield Failure(kind="mapping", source=name, dataset=None, place=file, message=message)
            return
        for job, message in last_failures(self._catalog, name, self.targets):
            yield Failure(kind="run", source=name, dataset=None, place=job, message=message)
        broken = self._problems(CRAWL)
        for file, message in broken.items():
            yield Failure(kind="file", source=name, dataset=None, place=file, message=message)
        for target in (target for target in self.targets if self._masking(target).get("problems")):
            for file, message in self._problems(masking_job(target)).items():
                if file not in broken:  # masking meets a broken file again; the crawl knew the cause
                    yield Failure(
                        kind="copy", source=name, dataset=None, place=file, message=f"{target}: {message}"
                    )

    def _masking(self, target: str) -> Json:
        job = masking_job(target)
        return self._parts.get(self.name, job, WHOLE, self._times.get(job))

    def _problems(self, job: str) -> dict[str, str]:
        outcome = self._catalog.outcome(self.name, job) or {}
        return {note["file"]: note["message"] for note in outcome.get("problems", ())}


def _pipeline_failures(catalog: Catalog, name: str) -> Iterator[Failure]:
    outcome = catalog.outcome(name, PIPELINE) or {}
    notes = [(note["file"], note["message"]) for note in outcome.get("problems", ())]
    if outcome.get("rejected"):
        causes = [": ".join(filter(None, (each["field"], each["reason"]))) for each in outcome["reasons"]]
        summed = [f"{outcome['rejected']:,} event(s) rejected", *list(dict.fromkeys(causes))[:_SHOWN]]
        notes.insert(0, ("dead letters", "; ".join(summed)))
    for place, message in notes:
        yield Failure(kind="pipeline", source=name, dataset=None, place=place, message=message)


def _of_issue(issue: Issue) -> Failure:
    return {
        "kind": "check" if issue["kind"] == CHECK else "quality",
        "source": issue["dataset"].partition("/")[0],
        "dataset": issue["dataset"],
        "place": issue["name"],
        "message": ": ".join(filter(None, (issue["field"], issue["message"]))),
    }


def _first_of_each(failures: list[Failure]) -> Iterator[Failure]:
    seen: Counter[str] = Counter()
    for failure in failures:
        seen[failure["kind"]] += 1
        if seen[failure["kind"]] <= _SHOWN:
            yield failure


def _totals(amounts: Mapping[str, int]) -> Totals:
    return cast(Totals, {name: amounts.get(name, 0) for name in Totals.__annotations__})


def _moment(at: datetime | None) -> str | None:
    return moment(at) if at else None
