"""Takes the roles and hosts that could name a person out of a dump, in ways that still restore."""

import re
from collections.abc import Iterator

from catalog_pipeline.formats.sql.tokens import NAMES, Tokens, find, key_at, name_of
from catalog_pipeline.model.screen import Screen, Word

_STANDARD = re.compile(
    r"(?:pg_|rds|azure_|cloudsql|supabase_)\w+|postgres|mysql|mariadb|readonly|readwrite|anon|authenticated|dbo"
    r"|(?:current|session)_(?:user|role)|public|default|none|mariadb\.sys|mysql\.\w+",
    re.I,
)
LOCAL_HOST = re.compile(r"localhost|127\.0\.0\.1|::1|%|")
_ROLE = ("ROLE", "USER", "GROUP")
_LINKS = {"IF", "NOT", "EXISTS", "TO", "=", "BY", "FOR", "GROUP"}


class Roles:
    """A role that the dump creates is numbered. Any other gives way to whoever restores the copy."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._numbered: dict[tuple[str, str], bytes] = {}

    def is_impersonal(self, role: str) -> bool:
        words = re.findall(r"[^\W\d_]+", role.lower())
        kinds = self._screen.look_up([word for word in words if not _STANDARD.fullmatch(word)])
        is_plain = {*kinds} <= {Word.TERM, Word.COMMON} and not re.search(r"\d{3}|@", role)
        return is_plain or bool(_STANDARD.fullmatch(role))

    def shown(self, role: str) -> bytes:
        """Return what a comment may call a role."""
        return role.encode() if self.is_impersonal(role) else self._numbered.get((role, ""), b"-")

    def edits(self, statement: Tokens) -> Iterator[tuple[int, int, bytes | None]]:
        """Yield the span of each role in a statement, with its replacement if it needs one."""
        for at, is_defined in _lists(statement):
            while key_at(statement, at) in _LINKS:
                at += 1
            while at < len(statement) and statement[at].kind in (*NAMES, "string"):
                last = at + 2 if key_at(statement, at + 1) == "@" and statement[at + 2 :] else at
                role = name_of(statement[at]), name_of(statement[last]) if last > at else ""
                is_session = key_at(statement, 0) == "SET"
                yield (
                    statement[at].start,
                    statement[last].end,
                    self._replacement(role, is_defined, is_session),
                )
                if key_at(statement, last + 1) != ",":
                    break
                at = last + 2

    def _replacement(self, role: tuple[str, str], is_defined: bool, is_session: bool) -> bytes | None:
        if self.is_impersonal(role[0]) and LOCAL_HOST.fullmatch(role[1]):
            return None
        if is_defined:
            self._numbered.setdefault(
                role, b"role_%d" % (len(self._numbered) + 1) + b"@localhost" * bool(role[1])
            )
        return self._numbered.get(role) or (b"DEFAULT" if is_session else b"CURRENT_USER")


def _lists(statement: Tokens) -> Iterator[tuple[int, bool]]:
    """Yield where each list of roles starts, and whether the statement creates or alters those."""
    verb, subject = key_at(statement, 0), key_at(statement, 1)
    is_grant = verb in ("GRANT", "REVOKE") or subject in ("DEFAULT", "POLICY")
    is_mapping = key_at(statement, 2) == "MAPPING"
    if verb in ("GRANT", "REVOKE") and find(statement, ("ON",)) == len(statement):
        yield 1, False
    for at, token in enumerate(statement):
        before, following = key_at(statement, at - 1), key_at(statement, at + 1)
        if (
            token.key in _ROLE
            and before in ("CREATE", "ALTER", "DROP", "REPLACE")
            and at < 4
            and not is_mapping
        ):
            yield at + 1, True
        elif (
            (token.key == "OWNER" and following == "TO" and before not in ("RENAME", "COLUMN"))
            or (token.key == "OWNER" and subject in ("DATABASE", "TABLESPACE") and following != "TO")
            or (token.key == "DEFINER" and following == "=")
            or (token.key == "AUTHORIZATION" and subject in ("SCHEMA", "SESSION"))
            or (token.key == "MAPPING" and before == "USER")
            or (token.key == "ROLE" and (before in ("FOR", "IN") or (verb in ("SET", "COMMENT") and at < 3)))
            or (is_grant and token.key in ("TO", "FROM", "GRANTED") and not _is_in_condition(statement, at))
        ):
            yield at + 1, False


def _is_in_condition(statement: Tokens, at: int) -> bool:
    return at > find(statement, ("USING", "CHECK"))
