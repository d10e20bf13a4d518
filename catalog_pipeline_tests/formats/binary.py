"""Codecs that need a schema."""

import io
import json

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.registry import codec_class
from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.schemas.languages import event_type

PROTO3 = 'syntax = "proto3";\n'


def codec_of(schema):
    kind = codec_class(schema.language.lower())
    return kind(event_type(schema), schema, ReadOptions(lambda _: False))


def proto(text, message=None, **references):
    return Schema(Language.PROTOBUF, text, references, message)


def field(name, type, size=None, **more):
    return {"name": name, "type": type, **({"size": size} if size else {}), **more}


def cbc(*fields, dialect="viasat", **more):
    document = {"dialect": dialect, "messages": [{"name": "Ping", "fields": fields, **more}]}
    return Schema(Language.CBC, json.dumps(document))


def read_all(codec, content):
    """The events of a file, and its rejects."""
    rejects = []
    batches = codec.read(lambda: io.BytesIO(content), rejects.append)
    return [value for batch in batches for value in batch.values()], rejects
