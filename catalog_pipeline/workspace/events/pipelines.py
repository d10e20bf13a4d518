"""Runs the named pipelines of `catalog.yaml`."""

import glob
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import reduce
from pathlib import Path

from catalog_pipeline.crawl.names import PathNames
from catalog_pipeline.events.codecs import type_of
from catalog_pipeline.events.dead_letters import DeadLetters
from catalog_pipeline.events.formats import choose_format
from catalog_pipeline.events.pipeline import Pipeline
from catalog_pipeline.events.sources import Source
from catalog_pipeline.events.statistics import Measuring
from catalog_pipeline.events.steps import placed
from catalog_pipeline.events.targets import Target, check_outputs
from catalog_pipeline.events.translating import translation, widened
from catalog_pipeline.formats.registry import split_name
from catalog_pipeline.masks import MaskKey
from catalog_pipeline.model.errors import InputError, check_choice, safe_message
from catalog_pipeline.model.events import Events
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.types import EventType
from catalog_pipeline.schemas.parsing import SUFFIXES
from catalog_pipeline.workspace.config.pipelines import OutputConfig
from catalog_pipeline.workspace.events.converting import Json, counted, counts
from catalog_pipeline.workspace.events.inputs import Described, describe
from catalog_pipeline.workspace.events.measuring import reports_to
from catalog_pipeline.workspace.events.outputs import file_target, output_codec, refuse_structure
from catalog_pipeline.workspace.events.surroundings import Surroundings
from catalog_pipeline.workspace.keys import generate_key, target_key
from catalog_pipeline.workspace.workspace import Workspace

_NOT_EVENTS = (*(suffix for suffix in SUFFIXES if suffix != ".json"), ".schema.json", ".dead-letters.jsonl")


def run_pipeline(workspace: Workspace, name: str, progress: Progress | None = None) -> Json:
    """Read all of a pipeline's input, and replace its outputs. The outcome holds no value of any event."""
    check_choice("pipeline", name, workspace.config.pipelines)
    with placed(f"pipelines.{name}"):
        return _Run(workspace, name).run(progress)


def output_files(workspace: Workspace, name: str) -> dict[str, Path]:
    """By role: `output`, `statistics` and `dead_letters`."""
    config = workspace.config.pipelines[name]
    parts = {"output": config.output, "statistics": config.statistics}
    paths = {role: part.path for role, part in parts.items() if part}
    paths["dead_letters"] = config.dead_letters or f"{next(iter(paths.values()))}.dead-letters.jsonl"
    return {role: workspace.path(path) for role, path in paths.items()}


def input_files(workspace: Workspace, name: str) -> list[Path]:
    """In order of their names. A wildcard finds no schema, and none of the pipeline's own outputs."""
    pattern = str(Path(workspace.config.pipelines[name].input.path).expanduser())
    if (workspace.root / pattern).is_file():
        return [workspace.root / pattern]
    own = output_files(workspace, name).values()
    found = (workspace.root / each for each in glob.glob(pattern, root_dir=workspace.root, recursive=True))  # noqa: PTH207
    files = (path for path in found if path.is_file() and path.resolve() not in own)
    return sorted(
        path for path in files if not path.name.lower().endswith(_NOT_EVENTS) and not _is_marker(path)
    )


def _is_marker(path: Path) -> bool:
    return path.name.startswith("_") and not path.suffix


class PipelineSurroundings(Surroundings):
    """Paths are relative to the workspace, and the key is that of a masking target."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__()
        self.workspace, self.folder = workspace, workspace.root
        self.warnings: list[str] = []
        self._key_of = workspace.config.pipelines[name].key_of

    def key(self) -> MaskKey:
        targets = self.workspace.config.masking.targets
        if not targets and self._key_of is None:
            return super().key()
        target = check_choice("target", self._key_of or next(iter(targets)), targets)
        self.warnings += filter(None, [generate_key(self.workspace)])
        return target_key(self.workspace, target)


class _Run:
    def __init__(self, workspace: Workspace, name: str) -> None:
        self._workspace, self._name, self._config = workspace, name, workspace.config.pipelines[name]
        self._surroundings = PipelineSurroundings(workspace, name)
        self._files = output_files(workspace, name)
        self._letters = DeadLetters(self._files["dead_letters"])
        self._names = PathNames(workspace.detector, workspace.config.classification.personal)
        output = self._config.output
        self._wanted = (
            self._surroundings.schema(output.schema_, output.message) if output and output.schema_ else None
        )
        self._problems: list[Json] = []
        self._warnings = self._surroundings.warnings

    def run(self, progress: Progress | None) -> Json:
        config, given = self._config, self._config.input
        described = describe(self._surroundings, given.schema_, given.topic, given.format, given.message)
        if self._wanted and not config.transforms:
            described = replace(described, goal=type_of(self._wanted))
        sources = list(self._sources(described))
        outcome: Json = {"pipeline": self._name, "inputs": [self._shown(each.path) for each in sources]}
        outcome |= dict.fromkeys(("read", "filtered", "passed", "rejected"), 0)
        outcome |= {"output": None, "statistics": None, "dead_letters": None, "reasons": []}
        if sources:
            refuse_structure(described, None, bool(config.transforms or self._wanted))
            outcome |= self._process(described, sources, progress)
        else:
            self._warnings.append("no input was read, so the outputs stay as they are")
        return outcome | {"problems": self._problems, "warnings": list(dict.fromkeys(self._warnings))}

    def _process(self, described: Described, sources: list[Source], progress: Progress | None) -> Json:
        config, letters = self._config, self._letters
        type = reduce(widened, (source.type for source in sources))
        pipeline = Pipeline(
            type, self._surroundings, config.where, config.transforms, bool(described.why_raw)
        )
        target = config.output and self._target(config.output, described, pipeline, sources)
        check_outputs(self._files.values(), self._surroundings.files)
        done: Json = {}
        with letters.collecting(), ExitStack() as stack:
            if wanted := config.statistics:
                emit = stack.enter_context(reports_to(self._files["statistics"], []))
                pipeline.measure(Measuring(wanted.fields, wanted.every, wanted.window, wanted.time), emit)
            batches = pipeline(counted(self._read(sources, type), progress), letters)
            if target:
                target.write(batches, letters)
            else:
                deque(batches, maxlen=0)
        if measured := pipeline.statistics:
            self._warnings += measured.warnings
            done |= counts(pipeline, letters, measured.measured)
            done["statistics"] = {"file": str(self._files["statistics"]), "reports": measured.reports}
        if target:
            self._warnings += [*target.codec.warnings, *target.warnings]
            done |= counts(pipeline, letters, target.written)
            done["output"] = target.summary()
        return done

    def _target(
        self, config: OutputConfig, described: Described, pipeline: Pipeline, sources: list[Source]
    ) -> Target:
        path, surroundings, wanted = self._files["output"], self._surroundings, self._wanted
        format, suffix = choose_format(path, config.format, "output.format")
        refuse_structure(described, format, needs_structure=False)
        shared = sources[0].schema if all(each.schema == sources[0].schema for each in sources) else None
        codec = output_codec(pipeline, shared, wanted, format, suffix)
        return file_target(path, format, codec, pipeline, wanted, surroundings.files)

    def _sources(self, described: Described) -> Iterator[Source]:
        self._surroundings.dataset = (
            split_name(Path(self._config.input.path).name)[0].strip("*_-") or self._name
        )
        for path in input_files(self._workspace, self._name):
            try:
                yield described.open(path, self._surroundings)
            except (InputError, OSError) as error:
                self._problems.append({"file": self._shown(path), "message": safe_message(error)})

    def _read(self, sources: list[Source], type: EventType) -> Iterator[Events]:
        """A file that breaks off is a problem; the events before that place go on."""
        for source in sources:
            self._letters.origin = {"file": self._shown(source.path)}
            widening = translation(source.type, type)
            try:
                for batch in source.read(self._letters):
                    yield widening.apply(batch, self._letters)
            except (InputError, OSError) as error:
                self._problems.append({**self._letters.origin, "message": safe_message(error)})
            self._warnings += [f"{self._shown(source.path)}: {line}" for line in source.codec.warnings]

    def _shown(self, path: Path) -> str:
        root = self._workspace.root
        return self._names.show((path.relative_to(root) if path.is_relative_to(root) else path).as_posix())
