"""Past a limit, each command refuses a file under a memory cap, names the limit, and does the other files.

Run as a program, this is the capped process.
"""

import gzip
import io
import json
import os
import resource
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from catalog_pipeline.model import limits
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_DEPTH, MAX_FIELDS, MAX_RECORD_BYTES, MAX_RECORD_VALUES
from catalog_pipeline.sources.files import compression
from catalog_pipeline_tests.support import KEY, PEOPLE, REPOSITORY, copies, write

MEMORY_CAP = 3 << 30  # of private mappings, much of which the libraries only reserve
MOST_RESIDENT = 1 << 30
MIB = 1 << 20
PROTO = 'syntax = "proto3"; message M { M next = 1; repeated int32 numbers = 2; }'


def delimited(data):
    size, head = len(data), b""
    while size > 127:
        size, head = size >> 7, head + bytes([size & 127 | 128])
    return head + bytes([size]) + data


def nested_message(levels):
    return b"\x0a" + delimited(nested_message(levels - 1)) if levels else b""


def nested(levels):
    return {
        "json": b'{"a":' * levels + b"1" + b"}" * levels,
        "xml": b"<r>" + b"<a>" * levels + b"1" + b"</a>" * levels + b"</r>",
        "cbor": b"\xa1\x61a" * levels + b"\x01",
        "msgpack": b"\x81\xa1a" * levels + b"\x01",
    }


def stuffed(before, filling, size, after):
    """Gzip members, so that the file is small and quick to make."""
    return (
        gzip.compress(before)
        + gzip.compress(filling * (MIB // len(filling))) * (size // MIB)
        + gzip.compress(after)
    )


def past():
    """Each file, with what its message must say."""
    long, many = MAX_RECORD_BYTES + 2 * MIB, 3 * MAX_RECORD_VALUES
    names = ["f_" + "".join(chr(97 + int(digit)) for digit in str(n)) for n in range(MAX_FIELDS + 1)]
    attributes = " ".join(f'{name}="{"x" * 120}"' for name in names)
    entities = f'<!DOCTYPE r [<!ENTITY e "{"x" * 50_000}">]><r><c>{"&e;" * 50_000}</c></r>'
    return {
        **{f"deep.{suffix}": (data, "100 levels") for suffix, data in nested(5000).items()},
        "deep.pb": (delimited(nested_message(2 * MAX_DEPTH)), "100 levels"),
        "bomb.jsonl.gz": (stuffed(b"", b"{}\n", 4000 * MIB, b""), "200 times its size"),
        "long.json.gz": (stuffed(b'[{"a":"', b"x", long, b'"}]'), "64 MiB"),
        "long.xml.gz": (stuffed(b"<r><a>", b"x", long, b"</a></r>"), "64 MiB"),
        "long.msgpack": (b"\x91\xdb" + long.to_bytes(4) + bytes(2 * MIB), "64 MiB"),
        "long.pb": (delimited(bytes(MAX_RECORD_BYTES + 1))[:99], "64 MiB"),
        "full.jsonl.gz": (stuffed(b'{"a":[', b"0,", 60 * MIB, b"0]}"), "2,000,000 values"),
        "full.pb": (delimited(b"\x12" + delimited(bytes(many))), "2,000,000 values"),
        "wide.json": (json.dumps([{name: n % 2 or [1] for n, name in enumerate(names)}]), "10,000 fields"),
        "wide.xml": (f"<r><c {attributes}/></r>", "10,000 attributes"),
        "entities.xml": (entities, "entities"),
        "blank.json": (b" " * MIB, "empty"),
    }


def under():
    return {
        **{f"deep.{suffix}": data for suffix, data in nested(MAX_DEPTH - 1).items()},
        "deep.pb": delimited(nested_message(MAX_DEPTH - 1)),
    }


def run_each(calls):
    from catalog_pipeline.cli import main

    results = []
    for arguments in calls:
        sys.argv = ["", *arguments]
        with (
            redirect_stdout(out := io.StringIO()),
            redirect_stderr(err := io.StringIO()),
            pytest.raises(SystemExit) as stop,
        ):
            main()
        results.append((stop.value.code, out.getvalue(), err.getvalue()))
    return results


@pytest.mark.skipif(sys.platform != "linux", reason="the cap needs Linux")
@pytest.mark.slow
def test_each_command_refuses_what_is_past_a_limit(tmp_path):
    refused, passed = past(), under()
    schemas = {f"{name[:-3]}.proto": PROTO for name in refused if name.endswith(".pb")}
    write(
        tmp_path / "past",
        {name: data for name, (data, _) in refused.items()} | schemas | {"good.csv": PEOPLE},
    )
    write(tmp_path / "under", passed | {"deep.proto": PROTO})
    calls = {
        (command, folder): [command, folder, "--json", *(["--out", f"{folder}-masked"] * (command == "mask"))]
        for command in ("scan", "mask")
        for folder in ("past", "under")
    }
    for folder, names in (("past", refused), ("under", passed)):
        calls |= {(folder, name): ["convert", f"{folder}/{name}", f"{folder}-{name}.jsonl"] for name in names}
    # `mask` starts with the same scan, so that of the files that are costly to unpack is not repeated.
    light = {name for name in refused if not name.endswith(".gz")}
    write(tmp_path / "light", {name: refused[name][0] for name in light} | schemas)
    calls["scan", "past"][1] = "light"
    done = subprocess.run(
        [sys.executable, "-m", "catalog_pipeline_tests.formats.test_limits"],
        input=json.dumps(list(calls.values())),
        cwd=tmp_path,
        env=os.environ | {"CATALOG_PIPELINE_MASK_KEY": KEY, "PYTHONPATH": str(REPOSITORY), "COLUMNS": "500"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    peak, outcomes = json.loads(done.stdout)
    results = dict(zip(calls, outcomes, strict=True))
    assert peak < MOST_RESIDENT
    for command in ("scan", "mask"):
        code, out, _ = results[command, "past"]
        problems = {each["file"]: each["message"] for each in json.loads(out)["problems"]}
        assert (code, problems.keys()) == (1, light if command == "scan" else refused.keys())
        assert {name: text for name, text in problems.items() if refused[name][1] not in text} == {}
        assert results[command, "under"][0] == 0, results[command, "under"]
    assert [name for name in copies(tmp_path / "past-masked") if name not in schemas] == ["good.csv"]
    assert passed.keys() <= set(copies(tmp_path / "under-masked"))
    for name, (_, limit) in refused.items():
        code, out, err = results["past", name]
        assert (code, limit in out + err) == (1, True), (name, out, err)
        # An event that can be told from its neighbours is a dead letter, and the file has no other.
        assert not (output := tmp_path / f"past-{name}.jsonl").exists() or not output.read_bytes()
    assert [name for name in passed if results["under", name][0]] == []


class Pipe(io.RawIOBase):
    def __init__(self, data):
        self.readinto = io.BytesIO(data).readinto

    def readable(self):
        return True


def unpacked_size(data, **options):
    with compression.decompressed(Pipe(data), "a.gz", **options) as plain:
        return sum(map(len, iter(lambda: plain.read(MIB), b"")))


def test_gzip_may_unpack_to_the_floor_or_to_the_ratio(monkeypatch):
    for module in (limits, compression):
        monkeypatch.setattr(module, "UNPACKED_FLOOR", 2 * MIB)
    dense, honest = gzip.compress(bytes(MIB)), b"".join(b"%d,free,,,\n" % n for n in range(20_000))
    assert unpacked_size(dense * 2) == 2 * MIB
    assert unpacked_size(gzip.compress(honest) * 20) == 20 * len(honest)
    assert unpacked_size(dense * 9, trusted=True) == 9 * MIB
    for data in (dense * 2 + gzip.compress(b"x"), gzip.compress(honest) + dense * 60):
        with pytest.raises(InputError, match="unpack it first"):
            unpacked_size(data)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    outcomes = run_each(json.load(sys.stdin))
    # Unlike `getrusage`, this does not start from the parent's peak.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) << 10
    json.dump([peak, outcomes], sys.stdout)
