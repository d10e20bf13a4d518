"""The workspace as its file now stands, for a process that runs for long."""

import logging
import threading

from catalog_pipeline.access.errors import UnavailableError
from catalog_pipeline.model.errors import ConfigError, StoreError, safe_message
from catalog_pipeline.workspace.workspace import Workspace

_log = logging.getLogger(__name__)


class LiveWorkspace:
    def __init__(self, workspace: Workspace) -> None:
        self.last_good = workspace
        self._lock = threading.Lock()
        self._seen: bytes | None = None
        self._is_broken = False

    def current(self) -> Workspace:
        """Return the workspace as its file now stands.

        Raise if the file is broken, since the edit may have been meant to take a right away.
        """
        with self._lock:
            self._follow()
            if self._is_broken:
                raise UnavailableError("catalog.yaml has a mistake, which the server's log names")
            return self.last_good

    def _follow(self) -> None:
        file, text = self.last_good.file, None
        try:
            text = file.read_bytes() if file else None
            if text != self._seen:
                workspace = Workspace(file)
                workspace.store  # noqa: B018 - opened here, so that threads do not race to do it
                self.last_good, self._is_broken = workspace, False
        except StoreError:
            raise  # the next request tries again
        except (OSError, ConfigError) as error:
            if text != self._seen:
                _log.error("error: no request is served until this is mended: %s", safe_message(error))
            self._is_broken = True
        self._seen = text
