"""Protocol Buffers classes for the few fields that a reader needs of another program's schema.

The library skips every field that is not named, so the program's own package need not be installed.
"""

from collections.abc import Mapping
from typing import Any

# For each message, the number and the type of each field. `[]` after a type makes it repeated.
Schema = Mapping[str, Mapping[str, tuple[int, str]]]


def message_class(schema: Schema, name: str) -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto(name=f"{name}.proto")
    for message_name, fields in schema.items():
        message = file.message_type.add(name=message_name)
        for field_name, (number, declared) in fields.items():
            kind = declared.removesuffix("[]")
            field = message.field.add(name=field_name, number=number)
            field.label = field.LABEL_OPTIONAL if kind == declared else field.LABEL_REPEATED
            if kind in schema:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
