"""One pass over a dump, which learns its tables and notes where their rows and all its other values lie."""

import io
import re
from collections.abc import Iterable, Sequence
from typing import BinaryIO, NamedTuple

from catalog_pipeline.formats.sql.charsets import declared_encoding
from catalog_pipeline.formats.sql.ddl import Ddl
from catalog_pipeline.formats.sql.dialect import MYSQL, Dialect
from catalog_pipeline.formats.sql.inserts import copy_rows, insert_rows
from catalog_pipeline.formats.sql.labels import selected_labels
from catalog_pipeline.formats.sql.lexer import Lexer, tokens_of
from catalog_pipeline.formats.sql.rows import HEAD
from catalog_pipeline.formats.sql.runs import Index, Kind, Layout, Style
from catalog_pipeline.formats.sql.schema import Relation, Schema
from catalog_pipeline.formats.sql.script import COMMENT, Edit, Script, Value
from catalog_pipeline.formats.sql.statements import INSERTS, VERBS, Statement
from catalog_pipeline.formats.sql.tokens import (
    Token,
    Tokens,
    after,
    decoded,
    find,
    key_at,
    listed_names,
    name_of,
    qualified_name,
    spelled,
)
from catalog_pipeline.formats.sql.unexamined import removals
from catalog_pipeline.model.screen import Screen

SCRIPT_MEMBER = 0  # a table's member is its `Relation.number`

_BEFORE_TABLE = {
    "INTO",
    "FROM",
    "ONLY",
    "IGNORE",
    "LOW_PRIORITY",
    "HIGH_PRIORITY",
    "DELAYED",
    "OR",
    "REPLACE",
}
_AFTER_ROWS = {"ON", "AS", "RETURNING", ")", ""}
_NEXT_HEAD = re.compile(rb"(;)?\s*+(%s)" % HEAD)
_PLAIN_COMMAND = re.compile(rb"(?:(?:un)?restrict|encoding|ir?|include\w*) +\S+\s*|set [A-Z_]+ \w+\s*|\S*\s*")
_CONNECT = re.compile(rb"c(?:onnect)? +((?:-reuse\S+ )?(?:\"[^\"]*\"|[^\s;]+))(.*)")
_SQLITE_COUNTERS = ("sqlite_sequence", "sqlite_stat1")


class Target(NamedTuple):
    """The table that a statement fills, and the columns that it lists."""

    relation: Relation
    columns: tuple[str, ...]


class Scanner:
    def __init__(self, schema: Schema, screen: Screen, dialect: Dialect, encoding: str) -> None:
        self.index, self.schema, self.dialect = Index(), schema, dialect
        self.script_columns: dict[str, None] = {}
        self.warnings: dict[str, None] = {}
        self._encoding, self._script = encoding, Script(schema, screen)
        # These two spare the work for each further INSERT of a kind, until a statement changes something.
        self._heads: dict[bytes, Target] = {}
        self._layouts: dict[tuple[Target, int, Style], Layout] = {}

    def scan(self, stream: BinaryIO, start: int = 0) -> None:
        """Read a script. One that does not lie at the file's start is a block, with statements of its own."""
        lexer = Lexer(stream, self.dialect, start)
        target = None  # of an INSERT whose rows have just ended
        while True:
            target = self._repeated_inserts(lexer, target)
            statement = Statement(lexer)
            verb = key_at(statement.tokens, 0)
            if target and verb in _AFTER_ROWS and (verb or not statement.tokens):
                self._note(statement, target.relation)
            elif statement.tokens and not (verb in VERBS or statement.is_command or start):
                raise lexer.error("this is no SQL statement of PostgreSQL, MySQL or SQLite")
            else:
                target = self._take(statement, lexer)
            if statement.is_command:
                self._command(statement.last, lexer)
            if statement.last.kind == "end":
                return
            target = target if statement.has_rows or statement.last.kind == "comment" else None

    def _repeated_inserts(self, lexer: Lexer, latest: Target | None) -> Target | None:
        joins = False
        while (found := lexer.match(_NEXT_HEAD)) and (target := self._heads.get(found[2])):
            lexer.at = found.end()
            joins = self._insert(lexer, latest := target, joins and bool(found[1]))
        return latest

    def _take(self, statement: Statement, lexer: Lexer) -> Target | None:
        """Take a statement with any rows that follow it. Return the target of an INSERT that has rows."""
        tokens, verb = statement.tokens, key_at(statement.tokens, 0)
        if (
            verb == "DO"
            and tokens[1:]
            and (block := max(tokens, key=lambda t: len(t.text))).text.startswith(b"$")
        ):
            tag = block.text.index(b"$", 1) + 1
            self._add(
                each
                for c in statement.comments
                if c.end <= block.start
                for each in self._script.in_comment(c)
            )
            self.scan(io.BytesIO(block.text[tag:-tag]), block.start + tag)
            self._add(
                each
                for c in statement.comments
                if c.start >= block.end
                for each in self._script.in_comment(c)
            )
        elif verb == "COPY" and key_at(tokens, find(tokens, ("FROM",)) + 1) == "STDIN":
            self._note(statement)
            self._copy(tokens, lexer)
        elif verb in (*INSERTS, "UPDATE", "DELETE") and (target := self._target(tokens, lexer)):
            self._note(statement, target.relation, target.columns or target.relation.column_names)
            if statement.has_rows:
                self._remember(statement, lexer, target)
                self._insert(lexer, target, joins=False)
                return target
        else:
            self._declare(tokens, lexer)
            self._note(statement)
            if statement.has_rows:  # of SQLite's counters, which hold only the names of tables
                for _ in insert_rows(lexer, 0, self._comment):
                    pass
        return None

    def _declare(self, tokens: Tokens, lexer: Lexer) -> None:
        verb = key_at(tokens, 0)
        if verb in ("CREATE", "ALTER", "COMMENT"):
            Ddl(self.schema, self.dialect).read(tokens)
        elif verb == "USE" and tokens[1:]:
            self.schema.database = name_of(tokens[1])
        elif verb == "SET":
            self._set(spelled(tokens), lexer)
        if verb in ("CREATE", "ALTER", "USE", "SET"):
            self._heads, self._layouts = {}, {}

    def _set(self, text: str, lexer: Lexer) -> None:
        if found := re.search(r"(?i)\bsearch_path ?(?:=|TO) ?['\"]?(\w*)", text):
            self.schema.search_path = found[1]
        if found := re.search(r"(?i)\bstandard_conforming_strings\W+(?:TO\W+)?(\w+)", text):
            self.dialect = self.dialect._replace(backslashes=found[1].lower() == "off")
        if self.dialect.name == MYSQL and re.search(r"(?i)\bsql_mode ?=", text):
            self.dialect = self.dialect._replace(backslashes="NO_BACKSLASH_ESCAPES" not in text.upper())
        self._encoding = declared_encoding(text.encode(), self.dialect.name) or self._encoding
        lexer.set_dialect(self.dialect)

    def _command(self, name: Token, lexer: Lexer) -> None:
        """Take the rest of a line that is meant for the client."""
        line = lexer.rest_of_line()
        if name.key == "DELIMITER":
            lexer.delimiter = (line.text.split() or [b";"])[0]
        elif found := _CONNECT.fullmatch(line.text):
            self.schema.database, self._heads = decoded(found[1]).split("=")[-1].strip("'\""), {}
            if found[2].strip(b"; "):  # a user and a host
                self.index.edit(line.start + found.start(2), line.end, b"")
        elif re.match(rb"(?i)copy\s.*\sfrom\s+p?stdin", line.text):
            self._copy(
                [token for token in tokens_of(line.text, self.dialect) if token.kind != "delimiter"], lexer
            )
        elif not _PLAIN_COMMAND.fullmatch(line.text.strip()):
            self._add([Value(line.end - len(line.text.split(maxsplit=1)[-1]), line.end, COMMENT)])

    def _target(self, tokens: Tokens, lexer: Lexer) -> Target | None:
        name, rest = qualified_name(after(tokens[1:], _BEFORE_TABLE))
        if name[-1] in _SQLITE_COUNTERS:
            return None
        if name[-1].startswith("sqlite_"):
            raise lexer.error(
                "a dump of SQLite with a virtual table or samples is not read; mask the database's file"
            )
        relation = self.schema.fill(Ddl(self.schema, self.dialect).scoped(name))
        rest = rest[2:] if key_at(rest, 0) == "AS" else rest
        is_listed = key_at(rest, 0) == "(" and key_at(rest, 1) != "SELECT"
        return Target(relation, tuple(listed_names(rest)) if is_listed else ())

    def _remember(self, statement: Statement, lexer: Lexer, target: Target) -> None:
        start = statement.tokens[0].start - (lexer.position - lexer.at)
        is_bare = not statement.comments and all(token.kind != "string" for token in statement.tokens)
        if (
            is_bare
            and start >= 0
            and (found := _NEXT_HEAD.match(lexer.data, start))
            and found.end() >= lexer.at
        ):
            self._heads[found[2]] = target

    def _insert(self, lexer: Lexer, target: Target, joins: bool) -> bool:
        """Note the rows of an INSERT. Return whether the next ones could join their run."""
        comments: list[Token] = []
        member = target.relation.root.number
        for rows in insert_rows(lexer, len(target.columns or target.relation.table.columns), comments.append):
            joins &= not comments
            while comments:
                self._comment(comments.pop(0))
            layout = self._layout(lexer, target, rows.width, Style.PLAIN if rows.is_plain else Style.ANY)
            self.index.add(member, layout, rows.start, rows.end, rows.number, joins)
            joins = True
        for comment in comments:
            self._comment(comment)
        return not comments

    def _copy(self, tokens: Tokens, lexer: Lexer) -> None:
        options = tokens[find(tokens, ("FROM",)) + 2 :]
        if after(options, ("WITH", "(", ")", ",", "FREEZE", "ON", "FORMAT", "TEXT")) or not (
            target := self._target(tokens, lexer)
        ):
            raise lexer.error("COPY is read only in its default text format, without options")
        for rows in copy_rows(lexer):
            layout = self._layout(lexer, target, rows.width, Style.COPY)
            self.index.add(target.relation.root.number, layout, rows.start, rows.end, rows.number)

    def _layout(self, lexer: Lexer, target: Target, width: int, style: Style) -> Layout:
        if (key := (target, width, style)) not in self._layouts:
            if not (columns := self.schema.filled_columns(*target, width, self.dialect.name)):
                raise lexer.error("a row does not have one value for each column")
            self._layouts[key] = Layout(style, self.dialect, self._encoding, columns)
        return self._layouts[key]

    def _note(
        self, statement: Statement, relation: Relation | None = None, columns: Sequence[str] = ()
    ) -> None:
        """Note the values in a statement's comments and literals."""
        found = [each for comment in statement.comments for each in self._script.in_comment(comment)]
        for edit, warning in removals(statement.tokens):
            self.warnings[warning] = None
            found.append(edit)
        selected = selected_labels(statement.tokens, columns)
        found += self._script.in_statement(statement.tokens, self.dialect, relation, selected)
        self._add(sorted(found, key=lambda each: each.start))

    def _comment(self, comment: Token) -> None:
        self._add(self._script.in_comment(comment))

    def _add(self, found: Iterable[Value | Edit]) -> None:
        for each in found:
            if self.index.ends and each.start < self.index.ends[-1]:  # it lies in what has been removed
                continue
            if isinstance(each, Edit):
                self.index.edit(*each)
                continue
            if each.relation:
                member, columns = (
                    each.relation.root.number,
                    self.schema.filled_columns(each.relation, [each.column], 1, self.dialect.name),
                )
            else:
                member, columns = (
                    SCRIPT_MEMBER,
                    ((each.column, Kind.COMMENT if each.column == COMMENT else Kind.TEXT),),
                )
                self.script_columns[each.column] = None
            self.index.add(
                member, Layout(Style.VALUE, self.dialect, self._encoding, columns), each.start, each.end
            )
