"""Who is signed in. Sessions live in the server's memory, and hold a token's id, never its secret."""

import secrets
import threading
from dataclasses import dataclass, field
from time import time

IDLE_SECONDS = 2 * 3600
LONGEST_SECONDS = 12 * 3600
MOST_PER_TOKEN = 100


@dataclass(frozen=True)
class Notice:
    """A message that is shown once, at the top of the next page."""

    text: str
    tone: str = "good"
    link: tuple[str, str] | None = None  # its label and address
    to_mask: tuple[str, ...] = ()  # sources, each of which gets a button that remakes its copies
    saved_draft: str | None = None  # the registry and schema type of a draft that the browser may forget


@dataclass
class Session:
    token: int
    began: float
    seen: float
    id: str = field(default_factory=secrets.token_urlsafe)
    csrf: str = field(default_factory=secrets.token_urlsafe)
    notices: list[Notice] = field(default_factory=list)
    # The versions of mappings that were made in this session, each with its registry and schema type.
    own_versions: set[tuple[str, str, int]] = field(default_factory=set)

    @property
    def is_over(self) -> bool:
        return time() > min(self.seen + IDLE_SECONDS, self.began + LONGEST_SECONDS)


class Sessions:
    def __init__(self) -> None:
        self._open: dict[str, Session] = {}
        self._lock = threading.Lock()

    def begin(self, token: int) -> Session:
        session = Session(token, time(), time())
        with self._lock:
            self._open = {key: each for key, each in self._open.items() if not each.is_over}
            self._open[session.id] = session
            for oldest in [each for each in self._open.values() if each.token == token][:-MOST_PER_TOKEN]:
                del self._open[oldest.id]
        return session

    def find(self, given: str) -> Session | None:
        session = self._open.get(given)
        if session is None or session.is_over:
            return None
        session.seen = time()
        return session

    def end(self, given: str) -> None:
        with self._lock:
            self._open.pop(given, None)
