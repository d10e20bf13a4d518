"""The files and folders that a server's HTML index links to."""

import re
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

from catalog_pipeline.model.errors import StorageError
from catalog_pipeline.sources.files.http.client import Client
from catalog_pipeline.sources.files.http.urls import as_folder, joined, origin

MAX_INDEX_BYTES = 64 << 20

_HTML = re.compile(rb"(\xef\xbb\xbf)?\s*(<!--.*?-->\s*)?<(!doctype\s+html|html[\s>])", re.I | re.S)
_PASSWORD = re.compile(r"<input[^<>]*type=[\"']?password", re.I)
_TITLE = re.compile(r"index of|directory listing|parent directory", re.I)


def is_html(start: bytes | bytearray) -> bool:
    return bool(_HTML.match(start[:2048]))


def read_index(client: Client, url: str) -> dict[str, str]:
    """Return the index's URLs by name. A folder's name ends in a slash."""
    reply, content = client.fetch(url, "text/html", MAX_INDEX_BYTES)
    text, parser = content.decode(errors="replace"), _Links()
    if _PASSWORD.search(text):
        raise StorageError("the reply is a login page, not a folder's index: check the credentials")
    parser.feed(text)
    # `/data/` and `/data` stand for that folder, and `/data/index.html` for the one that it is in.
    is_page = "." in urlsplit(reply.url).path.rpartition("/")[2]
    folder = _names(joined(reply.url, ".") or "" if is_page else as_folder(reply.url))[:-1]
    found: dict[str, str] = {}
    # A plain link to a file outranks one with a query, such as `?preview`.
    for link in sorted(filter(None, (joined(reply.url, href) for href in parser.hrefs)), key=len):
        names = _names(link)
        inside = names[len(folder) :]
        is_below = origin(link) == origin(reply.url) and names[: len(folder)] == folder and any(inside)
        if is_below and names != _names(reply.url) and all(inside[:-1]) and not {".", ".."} & {*inside}:
            found.setdefault("/".join(inside), link)
    if not found and not _TITLE.search(text):
        raise StorageError("the reply is no folder's index: perhaps a login page, or a site's own index.html")
    return {name: link for name, link in found.items() if not _is_in_a_listed_folder(name, found)}


def _is_in_a_listed_folder(name: str, listed: dict[str, str]) -> bool:
    return name + "/" in listed or any(name[: slash.end()] in listed for slash in re.finditer("/(?=.)", name))


def _names(url: str) -> list[str]:
    """Return the decoded names in a URL's path. Slashes and NULs in them stay encoded."""
    names = (unquote(name, errors="surrogateescape") for name in urlsplit(url).path.split("/"))
    return [name.replace("/", "%2F").replace("\0", "%00") for name in names]


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.hrefs: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (href := dict(attrs).get("href")):
            self.hrefs.append(href)
