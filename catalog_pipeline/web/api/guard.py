"""Identifies the caller and checks their rights, before a request's body is read."""

import json
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers

from catalog_pipeline.access.errors import FieldError, ForbiddenError, UnauthenticatedError
from catalog_pipeline.access.principal import Action, Principal
from catalog_pipeline.access.tokens import authenticate
from catalog_pipeline.web.errors import Error
from catalog_pipeline.workspace.workspace import Workspace

PREFIXES = ("/api/", "/lineage/v1/")
ACTION = "x-action"

_ERRORS = {
    400: "The body cannot be read",
    401: "No valid token",
    403: "The token lacks the right, or the tenant that the header names",
    404: "It does not exist, or is another tenant's",
    413: "The body is too large",
    422: "A part of the request is wrong",
    503: "catalog.yaml has a mistake, or the catalog's database cannot be used",
}


def identify(workspace: Workspace, headers: Headers) -> Principal:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise UnauthenticatedError("send a token, as Authorization: Bearer TOKEN")
    principal = authenticate(workspace, token.strip())
    for tenant in headers.getlist("x-tenant-id"):
        principal = principal.within(tenant)
    return principal


def needs(action: Action, conflict: str | None = None, creates: type | None = None) -> dict[str, Any]:
    """Return the arguments by which a route declares its right, and when it answers 409 or 201."""
    responses = {409: {"model": Error, "description": conflict}} if conflict else {}
    responses |= {201: {"model": creates, "description": "It is new"}} if creates else {}
    return {"openapi_extra": {ACTION: action}, "responses": responses}


class GuardedRoute(APIRoute):
    """A route that checks the right that it declares. One that declares none is open to nobody."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, action = super().get_route_handler(), (self.openapi_extra or {}).get(ACTION)
        known = [each.alias for each in get_flat_params(self.dependant) if isinstance(each.field_info, Query)]

        async def guarded(request: Request) -> Response:
            if action is None:
                raise ForbiddenError("no right opens this route")
            request.state.principal.require_any(action)
            # A misspelt filter would else give everything, as if all of it matched.
            if known and (unknown := request.query_params.keys() - known):
                raise FieldError(min(unknown), f"there is no such parameter; choose from: {', '.join(known)}")
            return await handle(request)

        return guarded


class _Answer(JSONResponse):
    def render(self, content: Any) -> bytes:
        """Encode JSON, replacing the lone surrogates that a schema may hold and UTF-8 cannot."""
        return json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def guarded_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=GuardedRoute,
        default_response_class=_Answer,
        dependencies=[Depends(HTTPBearer(auto_error=False)), Depends(_tenant_header)],
        responses={status: {"model": Error, "description": text} for status, text in _ERRORS.items()},
        generate_unique_id_function=lambda route: route.name,
    )


async def _tenant_header(
    tenant: Annotated[
        str | None, Header(alias="X-Tenant-ID", description="One of the token's tenants. Else all of them.")
    ] = None,
) -> None:
    """Declare the header in the OpenAPI document, as `HTTPBearer` does. `identify` reads both."""


async def _principal(request: Request) -> Any:
    return request.state.principal


async def _workspace(request: Request) -> Any:
    return request.state.workspace


Caller = Annotated[Principal, Depends(_principal)]
Here = Annotated[Workspace, Depends(_workspace)]
