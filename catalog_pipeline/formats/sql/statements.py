"""Cuts a script into statements, and says what each is."""

import re

from catalog_pipeline.formats.sql.lexer import Lexer
from catalog_pipeline.formats.sql.tokens import Token, Tokens, key_at
from catalog_pipeline.model.limits import MAX_RECORD_VALUES, TOO_MANY_VALUES

_VERBS = """
ABORT ALTER ANALYZE ATTACH BEGIN CALL CHANGE CHECK CHECKPOINT CHECKSUM CLOSE CLUSTER COMMENT COMMIT COPY
CREATE DEALLOCATE DECLARE DELETE DESC DESCRIBE DETACH DISCARD DO DROP END EXEC EXECUTE EXIT EXPLAIN FETCH
FLUSH GRANT IF IMPORT INSERT INSTALL LISTEN LOAD LOCK MERGE NOTIFY OPTIMIZE PRAGMA PREPARE PRINT QUIT
REASSIGN REFRESH REINDEX RELEASE RENAME REPAIR REPLACE RESET REVOKE ROLLBACK SAVEPOINT SECURITY SELECT SET
SHOW START STOP TABLE TRUNCATE UNLOCK UPDATE USE VACUUM WITH
"""
VERBS = frozenset(_VERBS.split())
INSERTS = ("INSERT", "REPLACE")

_ROUTINES = {"FUNCTION", "PROCEDURE", "TRIGGER", "EVENT", "RULE"}
_OTHER_OBJECTS = {"TABLE", "VIEW", "INDEX", "TYPE", "DOMAIN", "SCHEMA", "DATABASE"}
_CLIENT_COMMANDS = ("DELIMITER", "SOURCE", ".")
_BRACKET = re.compile(rb"\s*+\(")
_LINE_END = re.compile(rb"[ \t]*+(?:[\r\n]|\Z)")
_NO_BLOCK = re.compile(rb"(?i)\s++(?:IF|LOOP|WHILE|REPEAT|TRAN|TRANSACTION)\b")
_ROWS = re.compile(rb"(?:\s++|--[^\n]*+|#[^\n]*+|/\*.*?\*/)*+(?i:ROW\s*+)?\(", re.S)
_USE = re.compile(rb"[ \t]++[\w`]++[ \t]*+\r?\n")


class Statement:
    """The next statement. An INSERT is read up to its first row, and a client's command to its name."""

    def __init__(self, lexer: Lexer) -> None:
        self.tokens: list[Token] = []
        self.comments: list[Token] = []
        self._lexer = lexer
        self._is_routine: bool | None = None
        self._depth = 0  # of a routine's brackets and blocks, in which a semicolon ends nothing
        while not self._is_ended_by(token := lexer.next()):
            (self.comments if token.kind == "comment" else self.tokens).append(token)
            if len(self.tokens) + len(self.comments) > MAX_RECORD_VALUES:
                raise lexer.error(f"a statement {TOO_MANY_VALUES}")
            if not self.tokens or (token.kind != "comment" and self._is_complete()):
                break
        self.last = token  # what ended it

    @property
    def has_rows(self) -> bool:
        """Return whether the rows of an INSERT come next."""
        return key_at(self.tokens, 0) in INSERTS and self.last.key in ("VALUES", "VALUE")

    @property
    def is_command(self) -> bool:
        return self.last.key == "\\" or (len(self.tokens) == 1 and self.last.key in _CLIENT_COMMANDS)

    def _is_ended_by(self, token: Token) -> bool:
        lexer, verb = self._lexer, key_at(self.tokens, 0)
        if token.kind == "end" and self._depth > 0:
            raise lexer.error("a function or a trigger is never ended")
        if token.kind == "delimiter":
            return self._depth <= 0
        if token.kind == "end" or token.key == "\\":
            return True
        is_mark = token.key in ("GO", "/") and (not verb or (token.key == "GO" and token.starts_line))
        if is_mark and lexer.match(_LINE_END):
            return True
        if self._is_routine is None and verb == "CREATE" and token.key in _ROUTINES | _OTHER_OBJECTS:
            self._is_routine = token.key in _ROUTINES
        if self._is_routine:
            self._follow_blocks(token)
        elif token.key == "INSERT" and self._starts_insert(verb):
            lexer.back_to(token.start)
            return True
        return False

    def _follow_blocks(self, token: Token) -> None:
        if self._lexer.delimiter != b";" or token.key not in ("(", ")", "BEGIN", "CASE", "END"):
            return
        if token.key == "CASE" and self.tokens[-1].key == "END":
            return
        if token.key in ("(", ")") or not self._lexer.match(_NO_BLOCK):
            self._depth += -1 if token.key in (")", "END") else 1

    def _starts_insert(self, verb: str) -> bool:
        """Return whether INSERT starts a statement inside another, as it may in a block or after WITH."""
        is_privilege = verb in ("GRANT", "REVOKE") or key_at(self.tokens, 1) in ("DEFAULT", "POLICY")
        return bool(self.tokens) and not (is_privilege or verb == "MERGE" or self._lexer.match(_BRACKET))

    def _is_complete(self) -> bool:
        first, last = self.tokens[0].key, self.tokens[-1].key
        if first in INSERTS and last in ("VALUES", "VALUE"):
            return self.tokens[-2].key not in ("=", ".", "INTO", "UPDATE") and _has_rows_next(
                self.tokens, self._lexer
            )
        if len(self.tokens) == 1 and first == "USE" and self._lexer.match(_USE):  # it needs no semicolon
            self.tokens.append(self._lexer.next())
            return True
        return len(self.tokens) == 1 and first in _CLIENT_COMMANDS


def _has_rows_next(tokens: Tokens, lexer: Lexer) -> bool:
    """Return whether VALUES is followed by rows, and is no column and no function of ON DUPLICATE KEY."""
    return bool(lexer.match(_ROWS)) and all(token.key != "DUPLICATE" for token in tokens)
