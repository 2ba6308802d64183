"""A decoder for bid requests in protobuf. Needs `protobuf`, and the exchange's own .proto files.

    protoc --include_imports --descriptor_set_out=openrtb.pb openrtb.proto exchange-extensions.proto
    PROTO_DESCRIPTORS=openrtb.pb geosim worker --decoder protobuf_requests:decode …

Privacy signals often travel in protobuf extensions. `MessageToDict` would name them
"[package.extension]", where the wall does not look, so this puts them under `ext` as JSON does.
"""

import os
from pathlib import Path

from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet

FILES = descriptor_pb2.FileDescriptorSet.FromString(Path(os.environ["PROTO_DESCRIPTORS"]).read_bytes()).file
REQUEST = message_factory.GetMessages(FILES)[os.environ.get("PROTO_MESSAGE", "com.google.openrtb.BidRequest")]
READ = {"device", "user", "regs", "test", "ext", "ts", "exchange"}


def decode(value: bytes) -> dict:
    request = REQUEST.FromString(value)
    for part in (request, request.device, request.user, request.regs):
        if len(UnknownFieldSet(part)):
            raise ValueError("a field that the descriptors lack may be a privacy signal")
    return _plain(request, READ)


def _plain(message: Message, only: set[str] | None = None) -> dict:
    result: dict = {}
    for field, value in message.ListFields():
        if field.is_extension or only is None or field.name in only:
            if field.message_type and field.message_type.GetOptions().map_entry:
                continue
            items = [_plain(item) if field.message_type else item for item in (value if field.is_repeated else [value])]
            plain = items if field.is_repeated else items[0]
            if field.is_extension or (field.name == "ext" and isinstance(plain, dict)):
                result.setdefault("ext", {}).update(plain if isinstance(plain, dict) else {field.name: plain})
            else:
                result[field.name] = plain
    return result
