"""Compiles an XML schema with xmlschema, which is given no way to the network or the disk."""

import io
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.error import URLError
from urllib.parse import unquote, urlsplit
from urllib.request import OpenerDirector, url2pathname

from catalog_pipeline.model.errors import InputError

# Gives the file at a path relative to the schema's folder.
Resolve = Callable[[str], bytes]

# The schema's made-up address. It lies deep, so that an include may start with `../`.
_FOLDER = "https://schema.invalid/" + "_/" * 16


class _Siblings(OpenerDirector):
    """Stands in for the network and the disk: it opens siblings, and the schemas that xmlschema ships."""

    def __init__(self, resolve: Resolve | None, shipped: Path) -> None:
        super().__init__()
        self._resolve = resolve
        self._shipped = shipped

    def open(self, fullurl: Any, data: Any = None, timeout: float | None = None) -> io.BytesIO:
        url = urlsplit(fullurl)
        if url.scheme == "file" and (file := Path(url2pathname(url.path)).resolve()).is_relative_to(
            self._shipped
        ):
            return io.BytesIO(file.read_bytes())
        if self._resolve and fullurl.startswith(_FOLDER.partition("_/")[0] + "_/"):
            name = re.sub("^/(_/)+", "", url.path)
            levels_up = (len(urlsplit(_FOLDER).path) - len(url.path) + len(name)) // 2
            try:
                return io.BytesIO(self._resolve("../" * levels_up + unquote(name)))
            except (OSError, LookupError, InputError):
                pass
        raise URLError("not a file beside the schema")


def compile_xsd(text: bytes, resolve: Resolve | None) -> Any:
    import xmlschema

    opener = _Siblings(resolve, Path(xmlschema.__file__).resolve().parent)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            # 1.1 reads 1.0 too. An import that cannot be read matters only if the schema uses it.
            schema = xmlschema.XMLSchema11(io.BytesIO(text), base_url=_FOLDER, opener=opener, defuse="always")
            cause = None
        except xmlschema.XMLSchemaParseError as error:
            cause = "not a valid XML schema: " + error.message.splitlines()[0] + _place(error.elem)
        except (
            xmlschema.XMLSchemaException,
            SyntaxError,
            ValueError,
            LookupError,
            OSError,
            RecursionError,
        ) as error:
            cause = "not a valid XML schema: it is not well-formed XML, or it declares entities"
            cause += "".join(f" (at {line})" for line in re.findall(r"line \d+", str(error))[:1])
    missing = {warning.category for warning in caught}
    if xmlschema.XMLSchemaIncludeWarning in missing or (
        cause and xmlschema.XMLSchemaImportWarning in missing
    ):
        raise InputError("the schema includes or imports a file that is not beside it; nothing is downloaded")
    if cause:
        raise InputError(cause)
    return schema


def _place(element: Any) -> str:
    name = None if element is None else element.get("name") or element.get("ref")
    return f" (at '{name}')" if name else ""
