"""Protobuf messages made and read by protoc and Google's own library."""

import io
import tempfile
from importlib.resources import files
from pathlib import Path

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, proto
from grpc_tools import protoc


def descriptor_set(text, imports=True):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "own.proto").write_text(text)
        flags = [f"-I{folder}", f"-I{files('grpc_tools') / '_proto'}", f"-o{folder}/set"]
        assert protoc.main(["protoc", *flags, *["--include_imports"] * imports, "own.proto"]) == 0
        return Path(folder, "set").read_bytes()


def message_class(text, name):
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(descriptor_set(text)).file:
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def delimited(messages):
    out = io.BytesIO()
    for message in messages:
        proto.serialize_length_prefixed(message, out)
    return out.getvalue()


def read_delimited(kind, content):
    stream, messages = io.BytesIO(content), []
    while (message := proto.parse_length_prefixed(kind, stream)) is not None:
        messages.append(message)
    return messages
