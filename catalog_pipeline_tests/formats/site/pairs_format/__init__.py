"""A format with one record on each line, such as `name=Ada%20Okafor;plan=plus`."""

from urllib.parse import quote, unquote

from catalog_pipeline import Format, InputError


def read(stream, separator=";"):
    for number, line in enumerate(stream, 1):
        pairs = [pair.split("=") for pair in line.decode().rstrip("\r\n").split(separator) if pair]
        if any(len(pair) != 2 for pair in pairs):
            raise InputError(f"line {number} is not a list of key=value")
        yield {unquote(key): unquote(value) for key, value in pairs}


def write(records, stream, separator=";"):
    for record in records:
        pairs = (f"{quote(key)}={quote(str(value))}" for key, value in record.items() if value is not None)
        stream.write(separator.join(pairs).encode() + b"\n")


PAIRS = Format("pairs", [".pairs"], read=read, write=write, settings={"separator": str})
