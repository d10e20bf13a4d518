"""Serves the application until it is told to stop."""

import signal
import socket

import uvicorn
from fastapi import FastAPI

from catalog_pipeline.model.errors import ConfigError, safe_message


def listen(host: str, port: int) -> socket.socket:
    """Open the listening socket early, so that a port in use is a plain error. Port 0 takes a free one."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = "no such address" if isinstance(error, socket.gaierror) else safe_message(error)
        raise ConfigError(f"cannot listen on {host}, port {port}: {cause}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        # No log of requests: an address may hold a sign-in code, or a value that someone searched for.
        options = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=5,
        )
        super().__init__(options)
        self._app = app

    def sign_in_path(self) -> str:
        return f"/sign-in?code={self._app.state.invitations.issue()}"

    def stop(self, *_: object) -> None:
        self.should_exit = True

    def stop_on_signals(self) -> None:
        """Handle SIGINT and SIGTERM, which Uvicorn raises again after it stops, ending the process."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.stop)
