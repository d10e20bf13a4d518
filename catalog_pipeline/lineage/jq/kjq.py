"""Translates kJQ to jq. It works on tokens, so text in strings and the names of fields stay as they are."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from catalog_pipeline.lineage.jq.errors import position
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.limits import MAX_DEPTH

REJECTED = "kjq_rejected"

# A builtin that reaches outside the expression is hidden by one that fails.
_HIDDEN = (
    *("input", "inputs", "input_filename", "input_line_number", "halt", "halt_error", "halt_error(code)"),
    *("modulemeta", "get_search_list", "get_jq_origin", "get_prog_origin"),
)
PRELUDE = "".join(f'def {name}: error("{name} is not available");' for name in _HIDDEN) + (
    r"""
def debug: .; def debug(message): .; def stderr: .;
def kjq_others(options): (if type == "array" then . else [.] end) - [options];
def kjq_is_one_of(options): kjq_others(options) == [];
def kjq_one_of(options):
  if . == null or kjq_is_one_of(options) then . else error({kjq_rejected: kjq_others(options)}) end;
def kjq_to_double: if . == null then . else tonumber end;
def kjq_to_long: if . == null then . else tonumber | if tojson | test("^-?\\d+$") then . else trunc end end;
def kjq_from_date: if . == null or type == "number" then . else
  capture("^(?<day>\\d{4}-\\d\\d-\\d\\d)(?:[T ](?<time>\\d\\d:\\d\\d)(?<second>:\\d\\d)?(?<part>\\.\\d+)?"
    + "(?:Z|(?<sign>[+-])(?<hours>\\d\\d):?(?<minutes>\\d\\d)?)?)?$") // error("not an ISO 8601 date")
  | ("\(.day)T\(.time // "00:00")\(.second // ":00")Z" | fromdate) + ("0\(.part // "")" | tonumber)
    - ((.hours // 0 | tonumber) * 60 + (.minutes // 0 | tonumber)) * (if .sign == "-" then -60 else 60 end)
  end;
"""
)

_WORDS = {"nil": "null", "to-long": "kjq_to_long", "to-double": "kjq_to_double", "from-date": "kjq_from_date"}
_TOKEN = re.compile(
    r"""(?P<blank>\s+|\#[^\n]*)
      | (?:to-long|to-double|from-date)\b
      | (?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?
      | \.(?P<hyphenated>[A-Za-z_]\w*-[A-Za-z_]\w*(?:-\w+)*)
      | [.$@]?[A-Za-z_]\w*(?:::\w+)*
      | \.\. | \?// | //=? | [-+*/%|=!<>]= | .""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_STRING_TEXT = re.compile(r'(?:[^"\\]|\\[^(])*')
_CLOSERS = {"(": ")", "[": "]", "{": "}", "if": "end"}
_SEPARATORS = {";", ":", "then", "elif", "else"}
# In translated text, where a space follows each token.
_STEP = r'(?:\.[A-Za-z_]\w*|\. ?"[^"\\]*"|(?:\. )?\[ (?:"[^"\\]*"|\d+) \])(?: \?)?'
_LEADING_PATH = re.compile(rf"{_STEP}(?: (?:\| (?=\.))?{_STEP})*(?= (?:\| |(?:\. )?\[))")


@dataclass
class _Group:
    opener: str
    items: list["_Item"]


# A token, a string with what it interpolates already translated, or what stands between brackets.
_Item = str | _Group


def translate(expression: str) -> str:
    """Translate kJQ to jq that is safe to embed: its brackets pair, and it holds no comment."""
    return _query(_Reader(expression).items(None, 0), is_last=True)


def leading_path(translated: str) -> str | None:
    """Return the path that an expression starts with: `.a.b` of `.a.b | split(",")` or `.a.b[]`."""
    found = _LEADING_PATH.match(translated)
    return found[0] if found else None


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def items(self, closer: str | None, depth: int) -> list[_Item]:
        if depth > MAX_DEPTH:
            raise ConfigError(f"it is nested more than {MAX_DEPTH} levels deep; take some brackets out")
        items: list[_Item] = []
        opened = self._at - (2 if closer == "end" else 1)
        for token in self._tokens():
            if closer == "}" and token.isidentifier() and items[-1:] in ([], [","]):
                items.append(f'"{token}"')  # a key, whatever it would mean elsewhere
            elif token == closer:
                return items
            elif token in _CLOSERS.values() or token == "\0":
                place = position(self._text, self._at - len(token))
                advice = f"write '{closer}' first" if closer else "remove it"
                raise ConfigError(f"{token!r} at {place} is not expected; {advice}")
            elif token in _CLOSERS:
                items.append(_Group(token, self.items(_CLOSERS[token], depth + 1)))
            else:
                items.append(self._string(depth) if token == '"' else _WORDS.get(token, token))
        if closer:
            raise ConfigError(f"what opens at {position(self._text, opened)} is not closed; add '{closer}'")
        return items

    def _tokens(self) -> Iterator[str]:
        while found := _TOKEN.match(self._text, self._at):
            self._at = found.end()
            if found["hyphenated"]:  # jq would subtract
                yield f'."{found["hyphenated"]}"'
            elif not found["blank"]:
                yield found[0]

    def _string(self, depth: int) -> str:
        made, opened = '"', self._at - 1
        while text := _STRING_TEXT.match(self._text, self._at):
            made, self._at = made + text[0].replace("\0", r"\u0000"), text.end()
            if self._text.startswith('"', self._at):
                self._at += 1
                return made + '"'
            if not self._text.startswith("\\(", self._at):
                break
            self._at += 2
            made += f"\\({_query(self.items(')', depth + 1), is_last=False)})"
        raise ConfigError(f"the text at {position(self._text, opened)} is not closed; add a double quote")


def _query(items: list[_Item], is_last: bool) -> str:
    """Translate a query. `is_last` says that its outputs are those of the whole expression."""
    cuts = [at for at, item in enumerate(items) if isinstance(item, str) and item in _SEPARATORS]
    made = []
    for start, end in zip([-1, *cuts], [*cuts, len(items)], strict=True):
        after = str(items[end]) if end < len(items) else ""
        made += [_clause(items[start + 1 : end], is_last and after in ("", "elif", "else")), after]
    return " ".join(made).strip()


def _clause(items: list[_Item], is_last: bool) -> str:
    for at, item in enumerate(items):
        # A variable or label holds to the end, across `and` and `or`. A `reduce` has no pipe here.
        if item in ("as", "label") and items[at + 2 : at + 3] in (["|"], ["?//"]) and "|" in items[at:]:
            pipe = items.index("|", at)
            return _clause([*items[:pipe], f"| ({_clause(items[pipe + 1 :], is_last)})"], is_last=False)
    if "and" not in items and "or" not in items:
        return _pipeline(items, is_last)
    if "|" not in items:
        return _pipeline(items, is_last=False)
    return _each(items, ",", lambda item: _each(item, "or", lambda tests: _each(tests, "and", _operand)))


def _each(items: list[_Item], separator: str, translate_part: Callable[[list[_Item]], str]) -> str:
    parts: list[list[_Item]] = [[]]
    for item in items:
        if item == separator:
            parts.append([])
        else:
            parts[-1].append(item)
    return f" {separator} ".join(map(translate_part, parts))


def _operand(items: list[_Item]) -> str:
    text = _pipeline(items, is_last=False)
    return f"({text})" if "|" in items else text


def _pipeline(items: list[_Item], is_last: bool) -> str:
    start = max((at + 1 for at, item in enumerate(items) if item == "|"), default=0)
    last_step = _each(items[start:], ",", lambda term: _term(term, is_last))
    return f"{_term(items[:start], is_last=False)} {last_step}".strip()


def _term(items: list[_Item], is_last: bool) -> str:
    made = []
    for item, following in zip(items, [*items[1:], ""], strict=False):
        if isinstance(item, _Group):
            inner = _query(item.items, is_last and len(items) == 1 and item.opener in ("(", "if"))
            made.append(f"{item.opener} {inner} {_CLOSERS[item.opener]}")
        elif item == "contains" and isinstance(following, _Group) and "," in following.items:
            made.append("kjq_one_of" if is_last and len(items) == 2 else "kjq_is_one_of")
        else:
            made.append(item)
    return " ".join(made)
