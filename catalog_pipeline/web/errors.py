"""Errors as HTTP answers. None quotes a request's body, or the text of a foreign exception."""

import logging
from http import HTTPStatus

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from catalog_pipeline.access import errors
from catalog_pipeline.model.errors import BusyError, ConfigError, InputError, StoreError, safe_message
from catalog_pipeline.registries.base import RegistryError

_log = logging.getLogger(__name__)

# The first that fits.
_STATUSES: dict[type[Exception], int] = {
    errors.UnauthenticatedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.UnavailableError: 503,
    StoreError: 503,
    BusyError: 503,
    RegistryError: 502,
    RequestValidationError: 422,
    ConfigError: 422,
    InputError: 422,
}
_MOST_FAULTS = 20


class Fault(BaseModel):
    field: str
    message: str


class Error(BaseModel):
    message: str
    errors: list[Fault]


def status_of(error: Exception) -> int:
    if isinstance(error, HTTPException):
        return error.status_code
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)


def public_message(error: Exception) -> str:
    """Return an error's text for a caller. A database error, with its address, is only logged."""
    if not isinstance(error, StoreError):
        return safe_message(error)
    _log.error("error: %s", error)
    return "the catalog's database cannot be used now, and the server's log says why"


def error_response(request: Request, error: Exception) -> JSONResponse:
    status, faults, message = status_of(error), _faults(error), public_message(error)
    headers = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else {}
    if isinstance(error, HTTPException):
        message, headers = error.detail, {**(error.headers or {}), **headers}
    elif faults:
        message = "; ".join(f"{fault.field}: {fault.message}" for fault in faults)
    elif status == HTTPStatus.INTERNAL_SERVER_ERROR:
        _log.error("error: %s %s: %s", request.method, ascii(request.scope["path"]), message)
        message = "the server failed, and its log says where"
    return JSONResponse(Error(message=_text(message), errors=faults).model_dump(), status, headers)


def _faults(error: Exception) -> list[Fault]:
    if isinstance(error, errors.FieldError):
        return [Fault(field=_text(error.field), message=_text(error.cause))]
    if not isinstance(error, RequestValidationError):
        return []
    faults = []
    for each in error.errors()[:_MOST_FAULTS]:
        where, *steps = each["loc"]
        message = each["msg"].removeprefix("Value error, ")
        if each["type"] == "json_invalid":
            steps, message = [], f"not JSON, at character {steps[0]}: {each['ctx']['error']}"
        elif isinstance(each.get("input"), bytes):
            steps, message = [], "send JSON, with Content-Type: application/json"
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
        faults.append(Fault(field=_text(place.removeprefix(".") or where), message=_text(message)))
    return faults


def _text(message: str) -> str:
    return message.encode(errors="replace").decode()
