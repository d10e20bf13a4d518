"""The console: pages for data stewards, rendered on the server."""

from inspect import isawaitable
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.staticfiles import StaticFiles
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from catalog_pipeline.web.console import activation, dataset, lists, overview, review, sign_in
from catalog_pipeline.web.console.failures import PageError, error_page, errors_as_pages
from catalog_pipeline.web.console.sessions import Sessions
from catalog_pipeline.web.console.visits import signed_in

router = APIRouter(include_in_schema=False, dependencies=[Depends(errors_as_pages)])
router.include_router(sign_in.router)
for _pages in (overview, lists, dataset, review, activation):
    router.include_router(_pages.router, dependencies=[Depends(signed_in)])


def install(app: FastAPI) -> None:
    """Add the console's sessions, static files and error pages to the application."""
    app.state.sessions = Sessions()
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    app.add_exception_handler(PageError, error_page)
    app.add_exception_handler(404, _no_route)


async def _no_route(request: Request, error: Exception) -> Any:
    """Answer an unknown address with a page for a browser, and with JSON for any other client."""
    if "text/html" in request.headers.get("accept", ""):
        return await run_in_threadpool(error_page, request, PageError(404, "no page has this address"))
    handler = request.app.exception_handlers[HTTPException]
    answer = handler(request, error)
    return await answer if isawaitable(answer) else answer
