"""Sets up a format's codec from a schema in any language, or from a type alone."""

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.codec import Codec
from catalog_pipeline.formats.raw.codec import RAW as RAW_TYPE
from catalog_pipeline.formats.raw.codec import RawCodec
from catalog_pipeline.formats.registry import RAW, all_formats, codec_class, get_format
from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.schemas import Schema
from catalog_pipeline.model.types import EventType
from catalog_pipeline.schemas.languages import derive, event_type

ROOT_NAME = "Event"


def type_of(schema: Schema) -> EventType:
    try:
        return event_type(schema)
    except InputError as error:
        raise ConfigError(f"the {schema.language} schema is not valid: {error}") from None


def decoder(format: str, schema: Schema | None, options: ReadOptions) -> Codec:
    """Return a codec that reads by the schema. Without a schema, payloads are RAW."""
    codec = codec_class(format)
    if format == RAW or schema is None:
        return RawCodec(RAW_TYPE, None, options)
    if schema.language == codec.language:
        return codec(type_of(schema), schema, options)
    if codec.needs_schema:
        return encoder(format, type_of(schema), None, options)
    return codec(type_of(schema), None, options)


def encoder(format: str, type: EventType, schema: Schema | None, options: ReadOptions) -> Codec:
    """Return a codec that writes `type`, by its schema if that is in the format's language."""
    codec = codec_class(format)
    if codec.language is None:
        return codec(type, None, options)
    if schema is None or schema.language != codec.language:
        schema = derive(type if codec.holds_unlisted else type.closed(), codec.language, ROOT_NAME)
        type = event_type(schema) if codec.needs_schema else type
    return codec(type, schema, options)


def check_raw(why: str, format: str | None, needs_structure: bool) -> None:
    """Refuse what cannot be done with payloads that have no schema, for the reason `why`."""
    if needs_structure or (format and not get_format(format).holds_raw):
        views = [each.name for each in all_formats() if each.holds_raw]
        raise ConfigError(
            f"{why}, so the payload is RAW and has no fields. It can be filtered and measured by its text, "
            f"and written as {', '.join(views)}; all else needs a schema"
        )
