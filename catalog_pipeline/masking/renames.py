"""Carries verdicts over when a file's new name puts it in another dataset, so that it stays masked."""

from collections.abc import Iterable

from catalog_pipeline.crawl.commit import reapply_decisions
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.model.decisions import protects
from catalog_pipeline.plugins.links import VERDICT, leader_of

_AUTHOR = "masking"


def carry_verdicts(platform: Platform, renamed: Iterable[tuple[str, str]]) -> None:
    """Give each new dataset the verdicts that the old one had from a person, or from a linked field."""
    for old, new in sorted(pair for pair in renamed if pair[0] != pair[1]):
        with platform.workspace.store.changing(_AUTHOR, "a reviewed file was renamed") as catalog:
            decisions, before = catalog.decisions(), catalog.datasets_at([old]).values()
            followers = (node for dataset in before for node in dataset.leaves if leader_of(node))
            verdicts = [(node.path, name, node.get(name), _AUTHOR) for node in followers for name in VERDICT]
            verdicts += [(each.path, each.name, each.value, each.author) for each in decisions.get(old, ())]
            judged = {decision.path for decision in decisions.get(new, ())}
            for path, name, value, author in verdicts:
                if path not in judged and protects(name, value):
                    catalog.decide(new, path, name, value, author)
            reapply_decisions(platform, catalog)
