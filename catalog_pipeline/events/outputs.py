"""Chooses the schema of an output."""

from collections.abc import Collection, Sequence

from catalog_pipeline.events.pipeline import Pipeline
from catalog_pipeline.events.targets import Target
from catalog_pipeline.events.transforms.edits import with_nanoseconds
from catalog_pipeline.events.transforms.translation import is_same_type
from catalog_pipeline.formats.codec import Codec, Rewrite
from catalog_pipeline.formats.codecs import encoder, type_of
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.schemas.remarks import without_remarks
from catalog_pipeline.sources.files.format_choice import options_for
from catalog_pipeline.sources.files.paths import AnyPath


def output_codec(
    pipeline: Pipeline,
    input_schema: Schema | None,
    wanted: Schema | None,
    format: str,
    suffix: str = "",
    readers: Sequence[Codec] = (),
    fine: Collection[FieldPath] = (),
) -> Codec:
    """Return a writer with the wanted schema, else the one that the events still have, else a derived one.

    Where `readers` are of its own format, it writes what no transform changes as they find it.
    `fine` are the fields that have turned out to need nanoseconds.
    """
    schema, type = input_schema, pipeline.input_type
    if schema and pipeline.masks:
        schema = without_remarks(schema)
    for step in pipeline.steps:
        schema, type = step.schema or (schema if step.type == type else None), step.type
    for path in fine:
        type = with_nanoseconds(type, path)
    if wanted:
        schema, type = wanted, type_of(wanted)
    codec = encoder(format, type, schema, options_for(suffix))
    codec.suffix = suffix

    is_given = wanted not in (None, input_schema) or any(step.schema for step in pipeline.steps)
    is_uniform = all(is_same_type(reader.type, pipeline.input_type) for reader in readers)
    is_bound = is_given or not is_uniform or bool(wanted and pipeline.steps)
    rewrite = Rewrite(readers, pipeline.type if is_bound else type, pipeline.masks, is_bound)
    if readers and codec.can_rewrite(rewrite):
        codec.begin_rewrite(rewrite)
    return codec


def file_target(
    path: AnyPath, format: str, codec: Codec, pipeline: Pipeline, wanted: Schema | None, inputs: set[AnyPath]
) -> Target:
    """Return the target for a file. Its schema goes beside it, unless the user gave that or it is RAW."""
    describe = not pipeline.raw and (wanted is None or wanted.language != codec.language)
    return Target(path, format, codec, pipeline.type, describe, inputs)
