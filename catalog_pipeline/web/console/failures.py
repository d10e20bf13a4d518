"""Errors as pages for people, where the API gives JSON."""

import logging
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException

from catalog_pipeline.model.errors import CatalogError, safe_message
from catalog_pipeline.web.console.renderer import link, render
from catalog_pipeline.web.console.visits import identify, redirect
from catalog_pipeline.web.errors import public_message, status_of

_log = logging.getLogger(__name__)

_TITLES = {
    403: "That is not allowed",
    404: "Nothing is here",
    413: "That is too large",
    500: "Something went wrong",
    503: "Not available right now",
}


class PageError(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


async def errors_as_pages() -> AsyncIterator[None]:
    """Turn a console route's errors into `PageError`, which keeps them from the API's handlers."""
    try:
        yield
    except RequestValidationError as error:
        first = error.errors()[0]
        raise PageError(422, f"check '{first['loc'][-1]}': {first['msg'].lower()}") from None
    except HTTPException as error:
        raise PageError(error.status_code, error.detail) from None
    except Exception as error:  # noqa: BLE001 - a traceback may quote data
        if status_of(error) != 500:
            raise PageError(status_of(error), public_message(error)) from None
        _log.error("error: %s", safe_message(error))
        raise PageError(500, "the page could not be made; the server's log says where it failed") from None


def error_page(request: Request, error: Exception) -> Response:
    assert isinstance(error, PageError)
    if error.status == 401:
        asked = f"{request.url.path}?{request.url.query}".rstrip("?")
        return redirect(link("/sign-in", next=asked if request.method == "GET" and asked != "/" else None))
    title = _TITLES.get(error.status, "That did not work")
    context = {"status": error.status, "title": title, "message": sentence(error.message)}
    with suppress(CatalogError):  # then there is nobody to show the navigation to
        if hasattr(request.state, "workspace"):
            return identify(request, FormData()).page("error.html", error.status, **context)
    return render(request, "error.html", error.status, **context)


def sentence(message: str) -> str:
    """Turn an error's message into a sentence. A name at its start keeps its spelling."""
    first, space, rest = message.partition(" ")
    return f"{first.capitalize() if first.isalpha() and first.islower() else first}{space}{rest.rstrip('.')}."
