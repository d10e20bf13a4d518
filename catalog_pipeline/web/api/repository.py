"""The schema repository and its bindings. Names and topics may hold slashes, so they go in the query."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Depends, Query, Response
from pydantic import BaseModel, Field

from catalog_pipeline.access.errors import NotFoundError
from catalog_pipeline.access.principal import Action
from catalog_pipeline.formats.registry import RAW
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.serial import Json
from catalog_pipeline.store.repository import Binding
from catalog_pipeline.views.models import Page
from catalog_pipeline.web import changes
from catalog_pipeline.web.api.guard import Caller, Here, guarded_router, needs
from catalog_pipeline.web.api.models import Body, Filled, Paging, TypedSchema
from catalog_pipeline.workspace.repository import Registered, Repository, repository

router = guarded_router("/api/v1/repository", "Schema repository")

_REFERENCE = "A name, NAME@VERSION or an id."


class SchemaIdentity(BaseModel):
    id: int
    name: str
    version: int
    format: str


class SchemaSummary(SchemaIdentity):
    author: str
    at: datetime


class StoredText(BaseModel):
    language: str
    text: str
    references: dict[str, "StoredText"]
    message: str | None


class SchemaField(BaseModel):
    path: str
    type: str
    repeated: bool
    nullable: bool
    description: str | None


class SchemaEntry(SchemaIdentity):
    stored: StoredText | None = Field(alias="schema")
    fields: list[SchemaField]


class Registration(Body):
    name: Filled
    given: TypedSchema | None = Field(default=None, alias="schema", description="Raw payloads have none.")
    format: Filled | None = Field(default=None, description="Of the payloads. Else that of the schema.")


class NewBinding(Body):
    topic: Filled
    reference: Filled = Field(alias="schema", description=f"{_REFERENCE} A name follows its latest version.")
    is_pattern: bool = False


class TopicBinding(BaseModel):
    topic: str
    is_pattern: bool
    name: str
    pinned: int | None
    active: SchemaIdentity


class Lookup(BaseModel):
    topic: str
    format: str
    binding: TopicBinding | None


def _readable(workspace: Here, caller: Caller) -> Repository:
    caller.require_repository(Action.READ)
    return repository(workspace)


Readable = Annotated[Repository, Depends(_readable)]


@router.get("/schemas", response_model=Page[SchemaSummary], **needs(Action.READ))
def list_schemas(schemas: Readable, paging: Paging, name: Filled | None = None) -> Any:
    """List the latest version of each schema, or all versions of one name."""
    found = schemas.versions(name and _entry(schemas, name).name)
    return paging.cut([each._asdict() for each in found])


@router.post("/schemas", response_model=SchemaEntry, **needs(Action.REGISTER, creates=SchemaEntry))
def register_schema(workspace: Here, caller: Caller, body: Registration, response: Response) -> Any:
    """Check a schema, and store it as the next version of its name unless that name has it already."""
    schema = body.given.in_language(body.given.language) if body.given else None
    entry, is_new = changes.register_schema(workspace, caller, body.name, schema, body.format)
    response.status_code = 201 if is_new else 200
    return entry.to_json()


@router.get("/schema", response_model=SchemaEntry, **needs(Action.READ))
def get_schema(schemas: Readable, reference: Annotated[Filled, Query(description=_REFERENCE)]) -> Any:
    return _entry(schemas, reference).to_json()


@router.get("/bindings", response_model=Page[TopicBinding], **needs(Action.READ))
def list_bindings(schemas: Readable, paging: Paging) -> Any:
    """List the bindings, in the order in which they are tried."""
    page = paging.cut(schemas.bindings())
    return {**page, "items": [_binding_json(schemas, each) for each in page["items"]]}


@router.post("/bindings", response_model=TopicBinding, **needs(Action.REGISTER))
def bind_topic(workspace: Here, caller: Caller, body: NewBinding) -> Any:
    """Create or replace the binding of a topic, or of a regular expression for whole topics."""
    binding = changes.bind_topic(workspace, caller, body.topic, body.reference, body.is_pattern)
    return _binding_json(repository(workspace), binding)


@router.delete("/bindings", status_code=204, **needs(Action.REGISTER))
def unbind_topic(workspace: Here, caller: Caller, topic: Filled, is_pattern: bool = False) -> None:
    changes.unbind_topic(workspace, caller, topic, is_pattern)


@router.get("/lookup", response_model=Lookup, **needs(Action.READ))
def look_up_topic(schemas: Readable, topic: Filled) -> Any:
    """Which schema a topic's payloads are read with."""
    binding = schemas.binding(topic)
    found = _binding_json(schemas, binding) if binding else None
    return {"topic": topic, "format": found["active"]["format"] if found else RAW, "binding": found}


def _entry(schemas: Repository, reference: str) -> Registered:
    try:
        return schemas.get(reference)
    except ConfigError as error:
        raise NotFoundError(str(error)) from None


def _binding_json(schemas: Repository, binding: Binding) -> Json:
    return {**binding._asdict(), "active": schemas.get(binding.pinned or binding.name).identity()}
