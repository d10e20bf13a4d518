"""Builds the overview: where personal data is, what is masked, what awaits review and what is failing."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import cast

from catalog_pipeline.catalog.outcomes import CRAWL, LINEAGE
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.store import index_terms as terms
from catalog_pipeline.store.catalog import Catalog
from catalog_pipeline.store.overview import OutcomeParts, Summaries
from catalog_pipeline.views.copies import source_copies, source_withdrawals
from catalog_pipeline.views.exposed_copies import exposed_copies
from catalog_pipeline.views.failures import run_failures
from catalog_pipeline.views.index import indexed
from catalog_pipeline.views.lists import MOST_CHOICES, counts, issues_from
from catalog_pipeline.views.models import Issue
from catalog_pipeline.views.page_models import Failure, Overview, Source, Totals
from catalog_pipeline.views.summaries import CHECK, moment
from catalog_pipeline.workspace.workspace import Workspace

_SHOWN = 10  # datasets, and failures of each kind


def overview(workspace: Workspace, platforms: Collection[str]) -> Overview:
    config = workspace.config
    sources = [Platform(workspace, name) for name in config.sources if name in platforms]
    exposed = exposed_copies(workspace, platforms)
    with indexed(workspace, platforms) as catalog:
        summaries = Summaries(catalog.connection, platforms)
        totals, failures = summaries.totals(), exposed + run_failures(workspace, catalog, platforms)
        overall = _totals(sum(totals.values(), Counter()))
        top = [each["summary"] for each in summaries.most_personal(_SHOWN)]
        names = [name for name in (*config.sources, *config.registries) if name in platforms]
        found: Overview = {
            "totals": overall,
            "sources": [_source(workspace, catalog, name, totals[name]) for name in names],
            "classifications": counts(summaries.counts(terms.PERSONAL, MOST_CHOICES)),
            "datasets": sorted(top, key=lambda each: (-each["personal_fields"], each["id"])),
            "masked": [],
            "withdrawals": [],
            "review": counts(summaries.counts(terms.WHY, MOST_CHOICES)),
            "failures": [
                *_first_of_each(failures),
                *map(_of_issue, issues_from(catalog, platforms, 0, _SHOWN)),
            ],
            "failure_count": len(failures) + overall["issues"],
        }
    # A target may be slow to answer, so no transaction waits for it.
    found["masked"] = [source_copies(each, target) for each in sources for target in each.copy_targets]
    found["withdrawals"] = source_withdrawals(workspace, platforms)
    return found


def _source(workspace: Workspace, catalog: Catalog, name: str, totals: Mapping[str, int]) -> Source:
    connector = Platform(workspace, name).connector if name in workspace.config.sources else None
    at = OutcomeParts(catalog.connection).times(name).get(CRAWL if connector else LINEAGE)
    return {
        **_totals(totals),
        "name": name,
        "kind": connector.parts_name if connector else "registry",
        "gives_copies": bool(connector and connector.gives_copies),
        "last_run": moment(at) if at else None,
    }


def _of_issue(issue: Issue) -> Failure:
    return {
        "kind": "check" if issue["kind"] == CHECK else "quality",
        "source": issue["source"],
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
