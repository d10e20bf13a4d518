"""Archives for tests, written and read by the standard library."""

import io
import tarfile
import warnings
import zipfile


def zipped(files, method=zipfile.ZIP_DEFLATED):
    """`files` is a dict, or pairs of a name or a header and a content."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive, warnings.catch_warnings(action="ignore"):
        for name, content in files.items() if isinstance(files, dict) else files:
            archive.writestr(name, content)
    return out.getvalue()


def tarred(files, mode="w", **header):
    """A content of None stands for a link."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode) as archive:
        for name, content in files.items():
            data, info = (
                content.encode() if isinstance(content, str) else content or b"",
                tarfile.TarInfo(name),
            )
            info.size, info.type = len(data), tarfile.SYMTYPE if content is None else tarfile.REGTYPE
            info.type = tarfile.DIRTYPE if name.endswith("/") else info.type
            for key, value in header.items():
                setattr(info, key, value)
            archive.addfile(info, io.BytesIO(data))
    return out.getvalue()


def unpacked(archive):
    """The members of an archive, which is given as bytes or as a path."""
    data = archive if isinstance(archive, bytes) else archive.read_bytes()
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as opened:
            return {name: opened.read(name) for name in opened.namelist()}
    with tarfile.open(fileobj=io.BytesIO(data)) as opened:
        return {
            each.name + "/" * each.isdir(): opened.extractfile(each).read() if each.isreg() else b""
            for each in opened
        }


def notes(report, kind="warnings"):
    return {note["file"]: note["message"] for note in report[kind]}
