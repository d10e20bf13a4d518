"""A real server on 127.0.0.1, in a thread of the test."""

import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import requests
from fastapi import FastAPI

from catalog_pipeline.access.tokens import create_token
from catalog_pipeline.web import server as web
from catalog_pipeline.web.app import create_app
from catalog_pipeline.workspace.workspace import Workspace

_numbers = count(1)


class Client(requests.Session):
    """Takes paths, and follows no redirect."""

    def __init__(self, url):
        super().__init__()
        self.url, self.trust_env = url, False

    def request(self, method, path, **options):
        return super().request(
            method, self.url + path, **{"timeout": 60, **options, "allow_redirects": False}
        )


@dataclass
class Server:
    url: str
    app: FastAPI
    file: Path

    @property
    def workspace(self):
        return self.app.state.live.current()

    def token(self, *roles, tenants=(), name=None, lifetime=None):
        """An admin's, unless roles are given."""
        name = name or f"user{next(_numbers)}"
        return create_token(self.workspace, name, roles or ["admin"], tenants, lifetime)[0]

    def client(self, *roles, tenant=None, **options):
        """With a new token. `tenant` is the header's."""
        client = self.anonymous()
        client.headers.update({"Authorization": f"Bearer {self.token(*roles, **options)}"})
        client.headers.update({"X-Tenant-ID": tenant} if tenant else {})
        return client

    def anonymous(self):
        return Client(self.url)


@contextmanager
def serving(project, **options):
    """`project` is the fixture, or the path of a catalog.yaml. The options are `create_app`'s."""
    file = Path(getattr(project, "file", project))
    app = create_app(Workspace(file), **options)
    server = web.Server(app)
    with web.listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            while thread.is_alive() and not server.started:
                time.sleep(0.01)
            yield Server(web.address(listener), app, file)
        finally:
            server.stop()
            thread.join()
