"""Decides a file's dataset from its path alone, so that the answer stays the same as other files arrive."""

import re
from functools import lru_cache
from urllib.parse import unquote

from catalog_pipeline.formats.registry import split_name
from catalog_pipeline.model.datasets import MAIN_SCHEMA
from catalog_pipeline.model.errors import ConfigError, InputError

AUTO = "auto"

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_WORDS = re.compile(r"([-_. ()]+)")
# A word that counts or dates a file: 0042, 20260301T0630Z, 01mar2026, part3, v2, Q1, a piece of a UUID.
_SERIAL = re.compile(
    rf"|\d+(t\d*)?z?|\d*({_MONTH})\d*|(part|batch|page|chunk|week|[cpqvw])\d+|(?=.*\d)[0-9a-f]{{8,}}", re.I
)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_COUNTING_WORDS = ("part", "batch", "page", "chunk")
# A stem that says nothing of what the file holds, so its folder names the dataset.
_GENERIC = re.compile(r".?|data|file|export|extract|output|out|dump|schema|part(-[mr])?|day|sample", re.I)


def partition_of(folder: str) -> tuple[str, str | None] | None:
    """Return the key and value of a Hive partition folder."""
    key, equals, value = folder.partition("=")
    if not (key and equals):
        return None
    return unquote(key), None if value in (_HIVE_NULL, "") else unquote(value)


def partitions(path: str) -> dict[str, str | None]:
    return dict(filter(None, map(partition_of, path.split("/")[:-1])))


def place(path: str, layout: str, root_name: str) -> tuple[str, str]:
    """Return the names of a file's schema and dataset."""
    if layout == AUTO:
        return _work_out(path, root_name)
    match = compile_template(layout).fullmatch(path)
    if not match:
        raise InputError(f"its path does not match the layout {layout}")
    return match.groupdict().get("schema", MAIN_SCHEMA), match["dataset"]


@lru_cache
def compile_template(template: str) -> re.Pattern[str]:
    pieces = re.split(r"(\{[^}]*\}|\*\*/|\*\*|\*)", template)
    names = sorted(piece for piece in pieces if piece.startswith("{"))
    if names not in (["{dataset}"], ["{dataset}", "{schema}"]):
        raise ConfigError("give 'auto', or a path template with {dataset} once and {schema} at most once")
    patterns = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}
    patterns |= {name: f"(?P<{name[1:-1]}>[^/]+?)" for name in names}
    return re.compile("".join(patterns.get(piece) or re.escape(piece) for piece in pieces), re.I | re.S)


@lru_cache(maxsize=4096)  # a folder's name comes with each of its files
def name_stem(name: str) -> str:
    """Strip dates and numbers from the ends of a name: `orders_2026-03-01 (2)` gives `orders`."""
    pieces = _WORDS.split(_UUID.sub("0", name))  # words, with the separators between them
    while pieces and (_SERIAL.fullmatch(pieces[-1]) or pieces[-1].lower() in _COUNTING_WORDS):
        del pieces[-2:]
    while pieces and re.fullmatch(r"\d*", pieces[0]):
        del pieces[:2]
    return re.sub(r"(?<=\D)\d+(T\d+)?Z?$", "", "".join(pieces))


def _work_out(path: str, root_name: str) -> tuple[str, str]:
    *all_folders, name = path.split("/")
    folders = [folder for folder in all_folders if not partition_of(folder) and name_stem(folder)]
    if len(folders) > 1:
        return ".".join(folders[:-1]), folders[-1]
    stem = name_stem(split_name(name)[0])
    is_generic = bool(_GENERIC.fullmatch(stem))
    if not folders:
        return MAIN_SCHEMA, root_name if not stem or (is_generic and all_folders) else stem
    # One folder is the dataset, unless its files have names of their own: then it is their schema.
    if is_generic or partitions(path) or stem.casefold() == folders[0].casefold():
        return MAIN_SCHEMA, folders[0]
    return folders[0], stem
