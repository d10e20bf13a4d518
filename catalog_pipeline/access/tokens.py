"""Makes, checks and revokes tokens."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from catalog_pipeline.access.audit import Audit, audited
from catalog_pipeline.access.errors import UnauthenticatedError
from catalog_pipeline.access.principal import Principal, operator
from catalog_pipeline.model.errors import ConfigError, check_choice
from catalog_pipeline.store.access import Token, Tokens
from catalog_pipeline.workspace.config.access import TOKENS
from catalog_pipeline.workspace.config.section import DEFAULT_TENANT
from catalog_pipeline.workspace.workspace import Workspace

OPERATOR = 0  # in place of a token's id, in the session of the person who started the server

_PREFIX = "cpt_"  # so that a scanner of secrets can be taught to find one
_NAME = re.compile(r"\w[\w.@+ -]{0,99}")


def create_token(
    workspace: Workspace,
    name: str,
    roles: Sequence[str],
    tenants: Sequence[str] = (),
    lifetime: timedelta | None = None,
) -> tuple[str, Token]:
    """Store a new token, and return it with its secret, which is stored nowhere."""
    if not _NAME.fullmatch(name) or name.startswith(_PREFIX):
        raise ConfigError("a token's name says who uses it: up to 100 letters, digits, spaces and _ . @ + -")
    maker, secret = operator(workspace), _PREFIX + secrets.token_urlsafe(32)
    roles = sorted({check_choice("role", role, workspace.config.access.all_roles) for role in roles})
    tenants = sorted({check_choice("tenant", each, maker.tenants) for each in tenants or [DEFAULT_TENANT]})
    with audited(workspace, None, "token") as (catalog, audit):
        stored = Tokens(catalog.connection)
        if any(token.is_valid for token in stored.find(name=name)):
            raise ConfigError(f"there is a token '{name}' already: revoke it, or choose another name")
        expires = None if lifetime is None else catalog.now + lifetime
        token = stored.add(
            name=name,
            digest=_digest(secret),
            roles=roles,
            tenants=tenants,
            created=catalog.now,
            expires=expires,
        )
        _record(audit, "token.create", token)
    return secret, token


def revoke_token(workspace: Workspace, name: str) -> str:
    """Revoke the token with this name or this secret, and return its name."""
    with audited(workspace, None, "token") as (catalog, audit):
        stored = Tokens(catalog.connection)
        valid = {token.name: token for token in stored.find() if token.is_valid}
        if name.startswith(_PREFIX):
            found = [token for token in stored.find(digest=_digest(name)) if token.is_valid]
            if not found:
                raise ConfigError("that is no valid token")
            name = found[0].name
        token = valid[check_choice("valid token", name, valid)]
        stored.revoke(token, catalog.now)
        _record(audit, "token.revoke", token)
    return name


def list_tokens(workspace: Workspace) -> list[Token]:
    return _find(workspace)


def authenticate(workspace: Workspace, token: str) -> Principal:
    return _principal(workspace, _find(workspace, digest=_digest(token)))


def resume(workspace: Workspace, token_id: int) -> Principal:
    """Return the principal of a session that began with this token, if the token is still valid."""
    if token_id == OPERATOR:
        return replace(operator(workspace), token=OPERATOR)
    return _principal(workspace, _find(workspace, id=token_id))


def _principal(workspace: Workspace, found: list[Token]) -> Principal:
    if not (found and found[0].is_valid):
        raise UnauthenticatedError("the token is unknown, expired or revoked")
    token, known = found[0], workspace.config.access.all_roles
    grants = [grant for role in token.roles for grant in known.get(role, ())]
    return Principal(token.name, token.id, token.roles, token.tenants, grants, workspace.config)


def _find(workspace: Workspace, **where: str | int) -> list[Token]:
    with workspace.store.reading() as catalog:
        return Tokens(catalog.connection).find(**where)


def _digest(secret: str) -> str:
    # 256 random bits need neither a salt nor a slow hash.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _record(audit: Audit, what: str, token: Token) -> None:
    """Log the change once for each of the token's tenants, so that none learns of the others."""
    details = {"name": token.name, "id": token.id, "roles": token.roles, "expires": _text(token.expires)}
    for tenant in token.tenants:
        audit.record(what, TOKENS, tenant, details)


def _text(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="seconds") if moment else None
