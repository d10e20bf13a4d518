"""The `mask` function, which copies any path once and stores no catalog."""

from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from catalog_pipeline.crawl.discovery import Discovery
from catalog_pipeline.crawl.one_off import discover, discovery_of, scan_report
from catalog_pipeline.crawl.survey_store import SurveyStore
from catalog_pipeline.masking.chunks import SurveyNeededError
from catalog_pipeline.masking.outcome import masking_outcome
from catalog_pipeline.masking.plan import MaskingPlan
from catalog_pipeline.masking.replacements import note_receipts
from catalog_pipeline.masking.source_masker import SourceMasker
from catalog_pipeline.masking.target_rules import TargetRules
from catalog_pipeline.masking.targets import target_at
from catalog_pipeline.masks import MaskKey
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json
from catalog_pipeline.sources.files.paths import path_of
from catalog_pipeline.workspace.config.masking import NewFields, TargetConfig
from catalog_pipeline.workspace.config.sources import TableFormat
from catalog_pipeline.workspace.config.subset import SubsetConfig
from catalog_pipeline.workspace.config_path import find_config
from catalog_pipeline.workspace.keys import key_from_environment
from catalog_pipeline.workspace.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class MaskOptions:
    """The choices that `mask` describes."""

    key: str | None = field(default=None, repr=False)
    new_fields: NewFields | None = None
    rotate: bool = False
    prune: bool = False
    copies: TableFormat | None = None
    subset: str | int | None = None


def mask(
    path: str | Path,
    out: str | Path,
    *,
    key: str | None = None,
    new_fields: NewFields | None = None,
    rotate: bool = False,
    prune: bool = False,
    copies: TableFormat | None = None,
    subset: str | int | None = None,
    config: str | Path | None = None,
    progress: Progress | None = None,
) -> Json:
    """Write masked copies to the folder or URL `out`. Return what `catalog-pipeline mask --json` prints.

    The key has 32 or more characters; without one, CATALOG_PIPELINE_MASK_KEY is used. With `prune`,
    the copies whose originals are gone are removed. `copies` is the format for a live database's tables.
    `subset` is a share of the people such as "5%", a count of them, or a filter on them.
    """
    workspace = Workspace(find_config(config))
    options = MaskOptions(
        key=key, new_fields=new_fields, rotate=rotate, prune=prune, copies=copies, subset=subset
    )
    return mask_in(workspace, path, out, options, progress or Progress())


def mask_in(
    workspace: Workspace, path: str | Path, out: str | Path, options: MaskOptions, progress: Progress
) -> Json:
    mask_key = key_from_environment() if options.key is None else MaskKey(options.key)
    people = None if options.subset is None else SubsetConfig.parse(options.subset)
    target = target_at(workspace, workspace.reach(path_of(out).resolve()))
    discovery, location = discovery_of(workspace, path, out=target.root, copies=options.copies)
    if location and target.root == location.folder:
        raise ConfigError("the copies need a folder of their own, apart from the originals")
    own = TargetConfig(path=str(target.root), new_fields=options.new_fields, subset=people)
    rules = TargetRules(discovery.platform, own)
    with target.locked(), closing(discovery.connector):
        if options.rotate:
            target.rotate(mask_key.id)
        target.use_key(mask_key.id, "add --rotate")
        masker = SourceMasker(discovery.connector, rules, discovery.decisions_of, mask_key, target)
        # One file says nothing of the originals of other copies.
        plan = _discover_and_mask(
            discovery, masker, options.prune, not (location and location.is_file), progress
        )
    datasets = plan.crawl.datasets
    outcome = masking_outcome(discovery.platform, plan.crawl, plan.copies, plan.orphans, mask_key)
    for name, result in plan.copies.items():
        for node in result.late.values():
            datasets[name].put(node)
        note_receipts(datasets[name], result.in_order())
        discovery.platform.apply_decisions(datasets[name], discovery.decisions_of(datasets[name]))
    return {**scan_report(discovery), **outcome}


def _discover_and_mask(
    discovery: Discovery, masker: SourceMasker, prune: bool, sweep: bool, progress: Progress
) -> MaskingPlan:
    discover(discovery, progress)
    crawl, names = discovery.crawl, discovery.platform.names
    masker = replace(masker, rules=masker.rules.following(discovery.datasets))
    plan = masker.plan("", masker.withdraw_exposed(crawl.datasets), prune, sweep)

    def mask_batches() -> MaskingPlan:
        progress.start("Masking", plan.files_due)
        plan.add([masker.mask(batch, crawl.datasets, progress) for batch in plan.batches])
        return plan

    files = [file for dataset in crawl.datasets.values() for file in dataset.files]
    # A lone file whose kept cells are all figures and keywords is read only once.
    may_be_plain = len(files) == 1 and names.show(files[0]) == files[0] and not masker.rules.dates
    # A copy's dataset has another name if a survey found a person in it.
    renamed = (
        each.dataset.casefold() != key for key, copies in plan.copies.items() for each in copies.in_order()
    )
    if (may_be_plain or not plan.batches) and not any(renamed) and not masker.selector:
        with suppress(SurveyNeededError):
            return mask_batches()
    with SurveyStore.temporary() as store:
        known = masker.survey(store, (), progress)
    if known.hide_names(discovery.platform, crawl):
        return _discover_and_mask(discovery, masker, prune, sweep, progress)
    masker.revise("", plan, known)
    return mask_batches()
