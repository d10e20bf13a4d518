"""A registry keeps `.proto` text, but Confluent's Python serializers send and ask for descriptors."""

import base64
import re
import tempfile
from importlib import resources
from pathlib import Path

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto, FileDescriptorSet


def as_text(schema):
    """Of a proto3 descriptor in base64, without its options. Text stays as it is."""
    if not re.fullmatch(r"[A-Za-z0-9+/]+=*", schema):
        return schema
    file = FileDescriptorProto.FromString(base64.b64decode(schema))
    lines = ['syntax = "proto3";', f"package {file.package};" if file.package else ""]
    lines += [f'import "{name}";' for name in file.dependency]
    return "\n".join([*lines, *map(_message, file.message_type), *map(_enum, file.enum_type)])


def serialized(text, imports):
    return base64.b64encode(descriptors(text, imports)[-1].SerializeToString()).decode()


def descriptors(text, imports):
    """Of its imports, then of itself."""
    from grpc_tools import protoc

    with tempfile.TemporaryDirectory() as folder:
        for name, content in {**imports, "default": text}.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(content)
        paths = [f"-I{folder}", f"-I{resources.files('grpc_tools') / '_proto'}"]
        assert protoc.main(["protoc", *paths, "--include_imports", f"-o{folder}/set", "default"]) == 0
        return FileDescriptorSet.FromString(Path(folder, "set").read_bytes()).file


def _message(message):
    maps = {each.name: each for each in message.nested_type if each.options.map_entry}
    lines, groups = [], {}
    for field in message.field:
        is_choice = field.HasField("oneof_index") and not field.proto3_optional
        group = groups.setdefault(message.oneof_decl[field.oneof_index].name, []) if is_choice else lines
        group.append(f"{_declared(field, maps)} {field.name} = {field.number};")
    lines += [f"oneof {name} {{ {' '.join(members)} }}" for name, members in groups.items()]
    lines += [_message(each) for each in message.nested_type if each.name not in maps]
    return f"message {message.name} {{ {' '.join([*lines, *map(_enum, message.enum_type)])} }}"


def _declared(field, maps):
    if entry := maps.get(field.type_name.rpartition(".")[2]):
        return f"map<{', '.join(_declared(each, {}) for each in entry.field)}>"
    label = "repeated " if field.label == field.LABEL_REPEATED else "optional " * field.proto3_optional
    return label + (field.type_name or FieldDescriptorProto.Type.Name(field.type)[5:].lower())


def _enum(enum):
    return f"enum {enum.name} {{ {' '.join(f'{each.name} = {each.number};' for each in enum.value)} }}"
