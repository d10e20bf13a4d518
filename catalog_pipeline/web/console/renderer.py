"""Renders templates. Everything is escaped, and a page may load only the console's own files."""

import re
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from catalog_pipeline.model import mechanisms
from catalog_pipeline.model.plurals import counted

# Every answer also gets the headers of `web.limits`.
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
}

_WEB_ADDRESS = re.compile(r"https?://[^\s/\\]\S*", re.IGNORECASE)


def link(path: str, /, **query: Any) -> str:
    """Return a URL with a query. A list repeats its key, and an empty value is left out."""
    given = {key: value for key, value in query.items() if value not in (None, "", [])}
    return f"{path}?{urlencode(given, doseq=True, safe='/', errors='replace')}" if given else path


def dataset_link(id: str, field: str | None = None, tab: str = "") -> str:
    """Return a dataset's URL. The id goes in the query, as browsers rewrite dots and slashes in a path."""
    return link(f"/dataset/{tab}".rstrip("/"), id=id, field=field) + ("#found" if field else "")


def _number(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}".rstrip("0").rstrip(".") if 1 <= abs(value) < 1e15 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _percent(share: float) -> str:
    """Format a share as a percentage, never rounding it to 0% or 100%."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _moment(text: str) -> str:
    return f"{datetime.fromisoformat(text):%Y-%m-%d %H:%M} UTC"


templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals.update(link=link, dataset_link=dataset_link, mechanisms=mechanisms)
templates.filters.update(number=_number, percent=_percent, moment=_moment, counted=counted)
templates.tests["web_address"] = lambda text: isinstance(text, str) and bool(_WEB_ADDRESS.fullmatch(text))


def render(request: Request, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    def here(**changed: Any) -> str:
        """Return this page's URL with some of its query changed. The page number is reset unless given."""
        query = {key: request.query_params.getlist(key) for key in request.query_params}
        return link(request.url.path, **{**query, "page": None, **changed})

    frame = {"visit": None, "section": None, "notices": (), "csrf_token": "", "here": here}
    text = templates.get_template(template).render(frame | context)
    return HTMLResponse(text.encode(errors="replace"), status, HEADERS)
