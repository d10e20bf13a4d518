"""Reads a file's size, version and format from the headers of a reply."""

import posixpath
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email.message import Message
from email.utils import parsedate_to_datetime

from catalog_pipeline.formats.packing import is_gzipped, unpacked_name
from catalog_pipeline.formats.registry import all_formats, format_of
from catalog_pipeline.model.errors import StorageError
from catalog_pipeline.sources.files.http.client import PASSING, Client, Reply, status_text
from catalog_pipeline.sources.files.http.urls import path_of

HTML = ("text/html", "application/xhtml+xml")

_CONTENT_RANGE = re.compile(r"bytes (?:([0-9]+)-([0-9]+)|\*)/([0-9]+)")


@dataclass(frozen=True)
class Head:
    size: int | None = None
    etag: str | None = None
    modified: float | None = None
    is_fresh: bool = False  # written in the second in which it was sent
    is_html: bool = False
    is_paged: bool = False
    suffix: str = ""  # what its name should end in
    path: str = field(default="", repr=False)  # after redirects

    @classmethod
    def of(cls, reply: Reply) -> "Head":
        headers, modified = Message(), _time(reply, "Last-Modified")
        for name, value in reply.headers.items():
            headers[name] = value
        length = headers.get("Content-Length", "") if reply.status_code == 200 else ""
        size = span[2] if (span := span_of(reply)) else int(length) if length.isdecimal() else None
        is_html, path = headers.get_content_type() in HTML, path_of(reply.url)
        word = re.split("[.+-]", headers.get_content_subtype())[-1]  # as in `application/vnd.api+json`
        by_type = (each.media_types[word] for each in all_formats() if word in each.media_types)
        guess = "" if is_html else data_suffix(posixpath.basename(path)) or next(by_type, "")
        suffix = (data_suffix(headers.get_filename("")) or guess).lower()
        return cls(
            size=None if coding(reply) else size,
            etag=headers.get("ETag", "").removeprefix("W/") or None,
            modified=modified,
            is_fresh=modified is not None and 0 <= (_time(reply, "Date") or time.time()) - modified < 1,
            is_html=is_html and not suffix,
            is_paged=suffix == ".json" and "next" in reply.links,
            suffix=suffix,
            path=path,
        )

    @property
    def stamp(self) -> str | None:
        return f"{self.size}:{self.modified}:{self.etag}" if self.etag or self.modified else None

    def is_folder_at(self, path: str) -> bool:
        """Return whether the path redirected to itself with a slash added, as that of a folder does."""
        return self.is_html and self.path == path + "/"

    def contradicts(self, other: "Head") -> bool:
        pairs = [(self.size, other.size), (self.etag, other.etag), (self.modified, other.modified)]
        return any(None not in pair and pair[0] != pair[1] for pair in pairs)


def look_at(client: Client, url: str) -> Head:
    head = _ask(client, url)
    if not head.is_fresh or head.is_html:
        return head
    # A time in whole seconds is a version only once its second is over.
    time.sleep(1)
    again = _ask(client, url)
    is_made_on_request = again.is_fresh and again.size == head.size
    return replace(again, modified=None) if is_made_on_request else again


def request_headers(url: str, start: int = 0, end: int = 0) -> dict[str, str]:
    """Return headers that ask for the stored bytes. Some stores would unpack a `.gz` file."""
    headers = {"Accept": "*/*", "Accept-Encoding": "gzip" if is_gzipped(path_of(url)) else "identity"}
    return headers | ({"Range": f"bytes={start}-{end - 1}"} if end else {})


def span_of(reply: Reply) -> tuple[int, int, int] | None:
    """Return the start and end of a partial reply, and the size of the whole file."""
    found = _CONTENT_RANGE.fullmatch(reply.headers.get("Content-Range", ""))
    if not found or reply.status_code == 200:
        return None
    return int(found[1] or 0), int(found[2] or -1) + 1, int(found[3])


def coding(reply: Reply) -> str:
    # S3 keeps the coding of the upload in this header.
    codings = re.findall(r"[\w-]+", reply.headers.get("Content-Encoding", "").lower())
    return ",".join(name for name in codings if name not in ("identity", "aws-chunked", "utf-8"))


def data_suffix(name: str) -> str:
    return name[len(posixpath.splitext(unpacked_name(name))[0]) :] if format_of(name, {}) else ""


def _ask(client: Client, url: str) -> Head:
    with client.follow("HEAD", url, request_headers(url)) as reply:
        client.content(reply, 0)  # which frees the connection for the next request
        if reply.status_code == 200:
            return Head.of(reply)
        if reply.status_code in PASSING and reply.status_code != 500:
            raise StorageError(status_text(reply.status_code))
    # Many servers have no HEAD, and a signature holds for one method.
    with client.get(url, request_headers(url, 0, 1), (200, 206, 416)) as reply:
        return Head.of(reply)


def _time(reply: Reply, header: str) -> float | None:
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(reply.headers.get(header, "")).timestamp()
    return None
