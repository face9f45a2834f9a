"""Our bytes in Flower's records. docs/federation.md has the format."""

import json
from dataclasses import dataclass
from typing import Self

from flwr.app import Array, ArrayRecord, Message, MessageType, RecordDict

from econtrol._settings import Options, pack
from econtrol.flower._layout import Layout, Slot

STYPE = "econtrol.flower.v1"
OWN_KEY = "econtrol"  # for a parcel that takes no other record's place


def parcel(**parts: bytes) -> ArrayRecord:
    return ArrayRecord(
        {name: Array("uint8", (len(data),), STYPE, data) for name, data in parts.items()}
    )


def parts_of(record: ArrayRecord) -> dict[str, bytes]:
    return {name: array.data for name, array in record.items()}


def key_of_parcel(content: RecordDict) -> str | None:
    for key, record in content.array_records.items():
        if any(array.stype == STYPE for array in record.values()):
            return key
    return None


def wants_update(order: Message) -> bool:
    return order.metadata.message_type.partition(".")[0] == MessageType.TRAIN


def replaced(content: RecordDict, key: str, record: ArrayRecord | None) -> RecordDict:
    """A copy, since stock strategies give all nodes one RecordDict. None leaves the key out."""
    records = {**content, key: record}
    return RecordDict({name: kept for name, kept in records.items() if kept is not None})


@dataclass(frozen=True)
class Terms:
    """What a node must know to follow orders. It comes with each whole model."""

    layout: Layout
    method: str
    compressor: str
    options: Options

    @property
    def settings(self) -> tuple[object, ...]:
        return pack(self.layout.shapes, self.method, self.compressor, self.options)

    def to_json(self) -> bytes:
        fields = {**vars(self), "layout": self.layout.slots}
        return json.dumps(fields, separators=(",", ":")).encode()

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        fields = json.loads(text)
        slots = (Slot(name, tuple(shape), exact) for name, shape, exact in fields.pop("layout"))
        return cls(Layout(tuple(slots)), **fields)
