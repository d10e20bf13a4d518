"""The code in the sign-in link that `dev` prints. It lives in memory, and works once."""

import secrets

from catalog_pipeline.access.errors import UnauthenticatedError
from catalog_pipeline.access.principal import Principal
from catalog_pipeline.access.tokens import OPERATOR, resume
from catalog_pipeline.workspace.workspace import Workspace


class Invitations:
    def __init__(self) -> None:
        self._codes: set[str] = set()

    def issue(self) -> str:
        self._codes.add(code := secrets.token_urlsafe(32))
        return code

    def redeem(self, workspace: Workspace, code: str) -> Principal:
        """Use up a code, and sign its holder in as the person who started the process."""
        try:
            self._codes.remove(code)
        except KeyError:
            raise UnauthenticatedError("this link has been used, or is from an earlier start") from None
        return resume(workspace, OPERATOR)
