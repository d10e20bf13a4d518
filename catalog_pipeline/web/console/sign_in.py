"""Signing in with a token or a one-time link, and out again."""

import secrets
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from catalog_pipeline.access.errors import UnauthenticatedError
from catalog_pipeline.access.principal import Principal
from catalog_pipeline.access.tokens import authenticate
from catalog_pipeline.web.console.failures import sentence
from catalog_pipeline.web.console.renderer import render
from catalog_pipeline.web.console.visits import (
    Posted,
    Visit,
    check_csrf,
    cookie_name,
    current_workspace,
    redirect,
    sessions,
)

router = APIRouter()


@router.get("/sign-in")
def sign_in_page(
    request: Request, code: str = "", asked: Annotated[str, Query(alias="next")] = "/"
) -> Response:
    if not code:
        return _form(request, asked)
    try:
        principal = request.app.state.invitations.redeem(current_workspace(request), code)
    except UnauthenticatedError as error:
        if sessions(request).find(request.cookies.get(cookie_name(request), "")):
            return redirect(asked)  # a second click on the link
        return _form(request, asked, sentence(str(error)))
    return _begin(request, principal, asked)


@router.post("/sign-in")
def sign_in(request: Request, form: Posted) -> Response:
    check_csrf(request, form, request.cookies.get(cookie_name(request, "csrf"), ""))
    asked = str(form.get("next", "/"))
    try:
        principal = authenticate(current_workspace(request), str(form.get("token", "")).strip())
    except UnauthenticatedError:
        return _form(request, asked, "That token is unknown, expired or revoked.")
    return _begin(request, principal, asked)


@router.post("/sign-out")
def sign_out(visit: Visit) -> Response:
    sessions(visit.request).end(visit.session.id)
    response = redirect("/sign-in")
    response.delete_cookie(cookie_name(visit.request))
    return response


def _form(request: Request, asked: str, problem: str | None = None) -> Response:
    """Render the sign-in form. A cookie holds its CSRF secret, since there is no session yet."""
    secret = request.cookies.get(cookie_name(request, "csrf"), "")
    secret = secret if secret.isascii() and secret.isalnum() else secrets.token_hex()
    context = {"csrf_token": secret, "next": asked, "problem": problem}
    response = render(request, "sign_in.html", 401 if problem else 200, **context)
    return _with_cookie(request, response, "csrf", secret)


def _begin(request: Request, principal: Principal, asked: str) -> Response:
    assert principal.token is not None
    sessions(request).end(request.cookies.get(cookie_name(request), ""))
    return _with_cookie(request, redirect(asked), "session", sessions(request).begin(principal.token).id)


def _with_cookie(request: Request, response: Response, purpose: str, value: str) -> Response:
    # Lax, so that a link from Dagster or a chat arrives signed in.
    is_https = request.url.scheme == "https"
    response.set_cookie(cookie_name(request, purpose), value, httponly=True, samesite="lax", secure=is_https)
    return response
