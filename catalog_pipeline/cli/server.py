"""`serve`, and the commands for its tokens and audit log."""

import json
import re
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from catalog_pipeline.cli.options import AsJson, Config, examples, open_workspace
from catalog_pipeline.cli.output import print_json, print_table, say, warn
from catalog_pipeline.model.errors import ConfigError

if TYPE_CHECKING:
    from catalog_pipeline.web.server import Server
    from catalog_pipeline.workspace.workspace import Workspace

app = typer.Typer()
tokens = typer.Typer(help="Make, list and revoke tokens for the API and console.", no_args_is_help=True)
app.add_typer(tokens, name="tokens")

PORT = 8000

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


@app.command(epilog=examples("serve", "serve --port 8100"))
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = PORT,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    config: Config = None,
) -> None:
    """Start the API and the console."""
    from ipaddress import ip_address

    from catalog_pipeline.access.tokens import list_tokens
    from catalog_pipeline.orchestration.webserver import webserver_url
    from catalog_pipeline.web.server import address, listen

    workspace = open_workspace(config)
    with listen(host, port) as listener:
        server = web_server(workspace, webserver_url(workspace))
        warn(f"The console is at {address(listener)}, and the API's routes are in /openapi.json", "bold")
        if not ip_address(listener.getsockname()[0]).is_loopback:
            warn("warning: this is plain HTTP, so tokens cross the network in the clear: put TLS in front")
        if not any(token.is_valid for token in list_tokens(workspace)):
            warn("There is no token yet. Make one: catalog-pipeline tokens create NAME --role admin")
        server.run([listener])


def web_server(workspace: "Workspace", dagster_url: str | None) -> "Server":
    from functools import partial

    from catalog_pipeline.orchestration.discovery_launcher import launch
    from catalog_pipeline.orchestration.webserver import follow_reviews
    from catalog_pipeline.web.app import create_app
    from catalog_pipeline.web.server import Server

    application = create_app(workspace, dagster_url, partial(launch, dagster_url=dagster_url))
    follow_reviews(application.state.live)
    server = Server(application)
    server.stop_on_signals()
    return server


@tokens.command(
    epilog=examples(
        "tokens create maria --role steward",
        "tokens create ci --role importer --tenant retail --expires 90d",
    )
)
def create(
    name: Annotated[str, typer.Argument(help="Who uses it, as the audit log will say.")],
    roles: Annotated[
        list[str], typer.Option("--role", help="viewer, steward, admin or one of access.roles. Repeatable.")
    ],
    tenants: Annotated[list[str] | None, typer.Option("--tenant", help="Repeatable. Else default.")] = None,
    expires: Annotated[
        str | None, typer.Option(help="After so long, such as 12h or 90d. Else never.")
    ] = None,
    config: Config = None,
) -> None:
    """Make a token, and print it. It cannot be shown again."""
    from catalog_pipeline.access.tokens import create_token

    lifetime = None if expires is None else _lifetime(expires)
    secret, token = create_token(open_workspace(config), name, roles, tenants or (), lifetime)
    print(secret)
    warn(f"{name} is {', '.join(token.roles)} in {', '.join(token.tenants)}. The token is shown only now.")


@tokens.command("list", epilog=examples("tokens list"))
def list_all(as_json: AsJson = False, config: Config = None) -> None:
    """List the tokens, with the expired and revoked ones."""
    from catalog_pipeline.access.tokens import list_tokens

    found = list_tokens(open_workspace(config))
    if as_json:
        times = ("created", "expires", "revoked")
        listed = [
            asdict(t) | {key: _iso(getattr(t, key)) for key in times} | {"status": t.status} for t in found
        ]
        print_json({"tokens": listed})
    elif found:
        rows = (
            (t.name, ", ".join(t.roles), ", ".join(t.tenants), t.status, _iso(t.created), _iso(t.expires))
            for t in found
        )
        print_table(("Name", "Roles", "Tenants", "Status", "Created", "Expires"), rows)
    else:
        say("There is no token. Make one: catalog-pipeline tokens create NAME --role admin")


@tokens.command(epilog=examples("tokens revoke maria"))
def revoke(
    name: Annotated[str, typer.Argument(help="Its name, or the token itself.")], config: Config = None
) -> None:
    """End a token at once, and its sessions in the console."""
    from catalog_pipeline.access.tokens import revoke_token

    say(f"The token of {revoke_token(open_workspace(config), name)} is revoked.")


@app.command(epilog=examples("audit", "audit --who maria --what review --json"))
def audit(
    who: Annotated[str | None, typer.Option(help="A token's name, or a login name.")] = None,
    what: Annotated[str | None, typer.Option(help="Such as review or mapping.set.")] = None,
    limit: Annotated[int, typer.Option(min=0, max=10**9, help="0 gives all.")] = 100,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Show who changed what, the newest first."""
    from catalog_pipeline.access.audit import read_audit

    entries, total = read_audit(open_workspace(config), None, 0, limit or None, who=who, what=what)
    if as_json:
        print_json({"entries": entries, "total": total})
    elif entries:
        rows = (
            (e["at"], e["who"], e["what"], e["tenant"], " ".join(e["resource"]), _details(e["details"]))
            for e in entries
        )
        print_table(("At", "Who", "What", "Tenant", "Resource", "Details"), rows)
    else:
        say("The audit log has no such entry.")
    if total > len(entries):
        warn(f"There are {total - len(entries):,} older entries; --limit 0 gives all.")


def _lifetime(given: str) -> timedelta:
    if not (parts := re.fullmatch(r"([1-9][0-9]{0,4})([smhd])", given)):
        raise ConfigError("--expires takes a number and s, m, h or d, such as 90d")
    return timedelta(**{_UNITS[parts[2]]: int(parts[1])})


def _iso(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="seconds") if moment else None


def _details(details: dict[str, object]) -> str:
    return " ".join(
        f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in details.items() if value
    )
