"""One request of someone who is signed in. A route that takes a `Visit` is closed to all others."""

import re
import secrets
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import FormData

from catalog_pipeline.access.errors import ForbiddenError, UnauthenticatedError
from catalog_pipeline.access.principal import Action, Principal
from catalog_pipeline.access.tokens import resume
from catalog_pipeline.web.console.renderer import HEADERS, render
from catalog_pipeline.web.console.sessions import Notice, Session, Sessions
from catalog_pipeline.workspace.workspace import Workspace

_MOST_INPUTS = 20_000  # every field of a wide dataset may be ticked
# Browsers read `//host` and `/\host` as another site, and skip tabs and line ends in doing so.
_OWN_PAGE = re.compile(r"/(?!/)[!-\[\]-~]*")


@dataclass(frozen=True)
class SignedIn:
    request: Request
    workspace: Workspace
    principal: Principal
    session: Session
    form: FormData  # empty, but for a POST

    @property
    def dagster(self) -> str | None:
        """The address of Dagster's UI, if it is known."""
        return (self.request.app.state.dagster_url or "").rstrip("/") or None

    def can(self, action: str, platform: str | None = None) -> bool:
        """Say whether to show a link or button. The action behind it checks the right again."""
        if platform is None:
            return bool(self.principal.resources(Action(action)))
        return self.principal.may(Action(action), platform)

    def can_run(self, platform: str) -> bool:
        return self.request.app.state.launch is not None and self.can(Action.RUN, platform)

    def platforms(self, action: Action) -> list[str]:
        self.principal.require_any(action)
        return self.principal.platforms(action)

    def text(self, name: str) -> str:
        """Return one input of the posted form, or an empty string."""
        return str(self.form.get(name, ""))

    def page(self, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
        notices, self.session.notices = self.session.notices, []
        frame = {"visit": self, "csrf_token": self.session.csrf, "notices": notices}
        return render(self.request, template, status, **frame, **context)

    def redirect(self, address: str, *notices: Notice) -> RedirectResponse:
        self.session.notices += notices
        return redirect(address)


def redirect(address: str) -> RedirectResponse:
    """Redirect to a page of the console. Any other address leads to the first page."""
    return RedirectResponse(address if _OWN_PAGE.fullmatch(address) else "/", 303, HEADERS)


def cookie_name(request: Request, purpose: str = "session") -> str:
    # Browsers share cookies between the ports of a host, where two consoles may run.
    return f"catalog_{purpose}_{request.url.port or request.url.scheme}"


def sessions(request: Request) -> Sessions:
    found: Sessions = request.app.state.sessions
    return found


def current_workspace(request: Request) -> Workspace:
    found: Workspace = request.state.workspace
    return found


def check_csrf(request: Request, form: FormData, expected: str) -> None:
    """Refuse a request that lacks the CSRF secret, in its form or a header, or is from another site."""
    given = str(form.get("csrf") or request.headers.get("x-csrf-token", ""))
    is_foreign = request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
    matches = secrets.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace"))
    if is_foreign or not expected or not matches:
        raise ForbiddenError(
            "the form is out of date, or came from another site: reload the page and try again"
        )


def identify(request: Request, form: FormData) -> SignedIn:
    session = sessions(request).find(request.cookies.get(cookie_name(request), ""))
    if session is None:
        raise UnauthenticatedError("sign in first")
    workspace = current_workspace(request)
    return SignedIn(request, workspace, resume(workspace, session.token), session, form)


async def _form(request: Request) -> FormData:
    return await request.form(max_files=0, max_fields=_MOST_INPUTS)


Posted = Annotated[FormData, Depends(_form)]


def signed_in(request: Request, form: Posted) -> SignedIn:
    visit = identify(request, form)
    if request.method not in ("GET", "HEAD"):
        check_csrf(request, form, visit.session.csrf)
    return visit


Visit = Annotated[SignedIn, Depends(signed_in)]
