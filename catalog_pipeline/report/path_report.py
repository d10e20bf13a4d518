"""The report on what `mask` would make of any path. Nothing is stored."""

from contextlib import closing
from pathlib import Path

from catalog_pipeline.crawl.crawler import Crawler
from catalog_pipeline.crawl.link_index import LinkIndexer
from catalog_pipeline.crawl.notes import notes_json
from catalog_pipeline.crawl.one_off import discover, discovery_of
from catalog_pipeline.crawl.survey_store import SurveyStore
from catalog_pipeline.masking.dry_run import DryRun
from catalog_pipeline.masking.target_rules import TargetRules
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json
from catalog_pipeline.people.links.model import LinkModel
from catalog_pipeline.report.contents import Contents
from catalog_pipeline.report.populations import populations_of
from catalog_pipeline.report.risk import measure_risk
from catalog_pipeline.workspace.workspace import Workspace


def path_report(workspace: Workspace, path: str | Path, progress: Progress) -> Json:
    """Return what `report PATH --json` prints. Every file is surveyed, so that no name shows a person."""
    discovery, _ = discovery_of(workspace, path)
    with closing(discovery.connector), SurveyStore.temporary() as store:
        discover(discovery, progress)
        while not DryRun(discovery, progress).run():
            discover(discovery, progress)
        rules = TargetRules(discovery.platform).following(discovery.datasets)
        model = LinkModel.of(discovery.datasets)
        indexer = LinkIndexer(Crawler(discovery.connector, progress), store)
        risk = measure_risk(model, populations_of(model, rules), indexer)
    notes = notes_json(discovery.platform, discovery.crawl)
    return {"copies": [Contents(rules, model, None, {}).json(risk, notes)], "problems": notes["problems"]}
