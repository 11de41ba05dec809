"""TensorBoard's event files: `Event` messages, each between a length and a checksum."""

import json
import re
import struct
from collections.abc import Iterator
from functools import cache
from typing import IO, Any

from ingest.files import limits
from ingest.files.document import Document
from ingest.readers.run_folder.trackers.protobuf_schema import message_class
from ingest.readers.run_folder.trackers.tracked import Point, history_of, plain_name, tracked, unknown
from ingest.readers.training.statements.statement import in_folder, stated
from ingest.records import Note, Piece, Reader

# From event.proto, summary.proto and tensor.proto of TensorBoard.
_SCHEMA = {
    "Event": {"wall_time": (1, "double"), "step": (2, "int64"), "summary": (5, "Summary")},
    "Summary": {"value": (1, "Value[]")},
    "Value": {"tag": (1, "bytes"), "simple_value": (2, "float"), "tensor": (8, "Tensor")},
    "Tensor": {"float_val": (5, "float[]"), "double_val": (6, "double[]"), "string_val": (8, "bytes[]")},
}
_CONFIGS = ("model_config/text_summary", "args/text_summary")
_HEAD = struct.Struct("<QI")


@cache
def _event_class() -> Any:
    return message_class(_SCHEMA, "Event")


def checksum(data: bytes) -> int:
    from google_crc32c import value

    crc = value(data)
    return int(((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def _recognise(document: Document) -> bool:
    start = document.start
    is_framed = len(start) >= _HEAD.size and b"brain.Event:" in start[:64]
    return is_framed and _HEAD.unpack_from(start)[1] == checksum(start[:8])


def _records(file: IO[bytes]) -> Iterator[bytes | None]:
    """Ends with None if the file is damaged. A last record that is cut is still being written."""
    file.seek(0)
    while len(head := file.read(_HEAD.size)) == _HEAD.size:
        length, expected = _HEAD.unpack(head)
        if checksum(head[:8]) != expected:
            yield None
            return
        if length > limits.MIB:  # An image or a graph.
            file.seek(min(length + 4, 2**40), 1)
            continue
        if len(data := file.read(length + 4)) < length + 4:
            return
        if checksum(data[:-4]) != int.from_bytes(data[-4:], "little"):
            yield None
            return
        yield data[:-4]


def _config(text: bytes) -> dict[str, Any]:
    try:
        config = json.loads(text)
    except ValueError:
        return {}
    return config if isinstance(config, dict) else {}


def _read(document: Document) -> Iterator[Piece]:
    parse, started_at = _event_class().FromString, None
    points: list[Point] = []
    configs: dict[str, dict[str, Any]] = {name: {} for name in _CONFIGS}
    with document.binary() as file:
        for record in _records(file):
            if record is None:
                yield Note(
                    f"It is damaged at byte {file.tell():,}; the rest was not read. Copy it again.", True
                )
                break
            event = parse(record)
            started_at = started_at or event.wall_time
            for value in event.summary.value:
                name, tensor = value.tag.decode(errors="replace"), value.tensor
                numbers = [value.simple_value] if value.HasField("simple_value") else []
                if name in configs and tensor.string_val:
                    configs[name] = _config(tensor.string_val[0])
                elif len(numbers := numbers or tensor.float_val or tensor.double_val) == 1:
                    points.append(Point(event.wall_time, event.step, plain_name(name), numbers[0]))
    config = {key: value for part in configs.values() for key, value in part.items()}
    place: dict[str, Any] = {"levels_up": in_folder(document), "started_at": started_at}
    if writer := re.search(r"tfevents\.\d+\.(.+)\.(\d+)\.\d+$", document.name):
        place["writer"] = (writer[1], int(writer[2]))
    statement = tracked("tensorboard", config, history_of(points), {}, records_end=True, **place)
    if statement is None:
        raise unknown()
    yield from stated(document, [statement])


READER = Reader("tensorboard", _recognise, _read)
