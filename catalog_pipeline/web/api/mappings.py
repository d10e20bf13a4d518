"""Mappings, and their preview."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from fastapi import Depends, Path, Request, Response
from pydantic import BaseModel, BeforeValidator, Field, SkipValidation

from catalog_pipeline.access.errors import FieldError, NotFoundError
from catalog_pipeline.access.principal import Action
from catalog_pipeline.lineage.mapping import Mapping
from catalog_pipeline.lineage.mapping_versions import mapping_history, mappings_in_force
from catalog_pipeline.lineage.previews import preview
from catalog_pipeline.lineage.wizard.trials import try_mapping
from catalog_pipeline.lineage.wizard.unsynced import ask_again
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.schemas import Language
from catalog_pipeline.views.models import LineageDataset, Page
from catalog_pipeline.web import changes
from catalog_pipeline.web.api.guard import Caller, Here, guarded_router, needs
from catalog_pipeline.web.api.models import Body, Filled, Paging, SchemaText, in_capitals

router = guarded_router("/lineage/v1/mappings", "Mappings")

_ONE = "/schema-registry/{registry_id}/{schema_type}"
_FROM_FILE = "catalog.yaml names a file for this mapping"
_PLACED = re.compile(r"((?:column_)?mappings[^\s:]*|subject):\s(.*)", re.DOTALL)

SchemaType = Annotated[Literal["AVRO", "JSON", "PROTOBUF"], BeforeValidator(in_capitals), Path()]


class Expression(Body):
    expression: str = Field(description="In kJQ.", examples=[".data_catalog.owner"])
    is_required: bool = False


class CustomTagExpression(Expression):
    key: str


class ColumnMappings(Body):
    custom_tags: list[CustomTagExpression] = Field(default=[])


class DatasetMappings(ColumnMappings):
    ops: dict[Literal["add_tags", "add_ownership", "add_documentation", "add_resources"], Expression] = Field(
        default={}
    )


class MappingDocument(Body):
    """How to read annotations out of schemas."""

    mappings: DatasetMappings = DatasetMappings()
    column_mappings: ColumnMappings = ColumnMappings()


class MappingVersion(BaseModel):
    registry: str
    type: str
    version: int
    at: str
    author: str
    file: str | None = Field(description="That catalog.yaml names for it.")
    document: MappingDocument | None = Field(description="Null where this version deleted the mapping.")


class MappingChange(MappingVersion):
    changes: list[str]


class Trial(Body):
    # `Mapping.from_json` validates it, so that its errors read the same in the API and the CLI.
    mapping: SkipValidation[MappingDocument]
    subject: Filled | None = Field(
        default=None, description="Which subject to show, or what to call `schema`."
    )
    given: SchemaText | None = Field(default=None, alias="schema", description="In place of the registry's.")


class MappingIssue(BaseModel):
    kind: str
    mapping: str | None
    field: str | None
    message: str


class CommonIssue(MappingIssue):
    subject: str
    subjects: int


class Preview(BaseModel):
    """The counts are of the registry's subjects, and null for a schema that the request gave."""

    subject: str | None
    dataset: LineageDataset | None
    issues: list[MappingIssue]
    subjects: int | None = None
    examined: int | None = None
    is_estimate: bool | None = None
    changed: int | None = None
    with_issues: int | None = None
    common_issues: list[CommonIssue] | None = None
    schemas_at: str | None = None
    stale_because: str | None = None


async def _bytes(request: Request) -> bytes:
    return await request.body()


@router.get("", response_model=Page[MappingVersion], **needs(Action.READ))
def list_mappings(workspace: Here, caller: Caller, paging: Paging) -> Any:
    """List the mappings in force."""
    registries = [name for name in caller.platforms(Action.READ) if name in workspace.config.registries]
    return paging.cut([each for name in registries for each in mappings_in_force(workspace, name)])


def _documented() -> dict[str, Any]:
    """Describe the route's body for OpenAPI. It is read as bytes, so FastAPI cannot infer it."""
    options = needs(Action.LINEAGE_IMPORT, _FROM_FILE, creates=MappingChange)
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/MappingDocument"}}}
    options["openapi_extra"]["requestBody"] = {"required": True, "content": content}
    return options


@router.post(_ONE, response_model=MappingChange, **_documented())
def set_mapping(
    workspace: Here,
    caller: Caller,
    registry_id: str,
    schema_type: SchemaType,
    body: Annotated[bytes, Depends(_bytes)],
    response: Response,
) -> Any:
    """Create or replace a mapping. The sensor applies it within a minute."""
    with _placed("body"):
        found, is_new = changes.set_mapping(workspace, caller, registry_id, schema_type, body)
    *earlier, _ = mapping_history(workspace, registry_id, schema_type)
    if is_new and not (earlier and earlier[-1]["document"]):
        response.status_code = 201
    return found


@router.get(_ONE, response_model=MappingDocument, **needs(Action.READ))
def get_mapping(workspace: Here, caller: Caller, registry_id: str, schema_type: SchemaType) -> Any:
    """Get the mapping in force, in the form that POST takes."""
    caller.require_registry(Action.READ, registry_id)
    for found in mappings_in_force(workspace, registry_id):
        if found["type"] == schema_type:
            return found["document"]
    raise NotFoundError(f"{registry_id} has no {schema_type} mapping")


@router.delete(_ONE, status_code=204, **needs(Action.LINEAGE_IMPORT, _FROM_FILE))
def delete_mapping(workspace: Here, caller: Caller, registry_id: str, schema_type: SchemaType) -> None:
    changes.delete_mapping(workspace, caller, registry_id, schema_type)


@router.get(_ONE + "/history", response_model=Page[MappingChange], **needs(Action.READ))
def get_mapping_history(
    workspace: Here, caller: Caller, registry_id: str, schema_type: SchemaType, paging: Paging
) -> Any:
    """List a mapping's versions, the oldest first."""
    caller.require_registry(Action.READ, registry_id)
    try:
        return paging.cut(mapping_history(workspace, registry_id, schema_type))
    except ConfigError as error:
        raise NotFoundError(str(error)) from None


@router.post(_ONE + "/preview", response_model=Preview, **needs(Action.LINEAGE_IMPORT))
def preview_mapping(
    workspace: Here, caller: Caller, registry_id: str, schema_type: SchemaType, trial: Trial
) -> Any:
    """What a mapping would make of the registry's subjects, or of a given schema. Nothing is stored."""
    caller.require_registry(Action.LINEAGE_IMPORT, registry_id)
    with _placed("mapping"):
        mapping = Mapping.from_json(trial.mapping)
        if trial.given is None:
            ask_again(workspace, registry_id)
            return try_mapping(workspace, registry_id, schema_type, mapping, trial.subject)
        name = trial.subject or "preview"
        return {"subject": name, **preview(mapping, trial.given.in_language(Language(schema_type)), name)}


@contextmanager
def _placed(whole: str) -> Iterator[None]:
    """Turn a mapping's `ConfigError` into a `FieldError` at the place that it names, or at `whole`."""
    try:
        yield
    except ConfigError as error:
        if type(error) is not ConfigError:
            raise
        placed = _PLACED.fullmatch(str(error))
        raise FieldError(*(placed.groups() if placed else (whole, str(error)))) from None
