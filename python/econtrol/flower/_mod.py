"""The ClientApp's side."""

import os
from collections.abc import Callable
from pathlib import Path

from flwr.app import Context, Message, RecordDict

from econtrol import _core
from econtrol.errors import ForeignError, OutOfOrderError
from econtrol.flower._node import revive
from econtrol.flower._parcels import (
    OWN_KEY,
    key_of_parcel,
    parcel,
    parts_of,
    replaced,
    wants_update,
)
from econtrol.flower._stores import FOLDER_KEY, ContextStore, FileStore


def _decline(message: Message, order: bytes) -> Message:
    content = RecordDict({OWN_KEY: parcel(letter=_core.decline_order(order))})
    return Message(content, reply_to=message)


class CompressionMod:
    """Gives the app a plain model, and compresses the one it returns. List it first.

    The node's state is kept in Flower's context, or in a file in `state_dir`. The node's config
    can name that folder too, as `econtrol-state-dir`.
    """

    def __init__(self, state_dir: str | os.PathLike[str] | None = None) -> None:
        self._state_dir = state_dir

    def _store(self, context: Context) -> ContextStore | FileStore:
        folder = context.node_config.get(FOLDER_KEY) or self._state_dir
        return FileStore(Path(str(folder)), context) if folder else ContextStore(context)

    def __call__(
        self, message: Message, context: Context, call_next: Callable[[Message, Context], Message]
    ) -> Message:
        key = key_of_parcel(message.content) if message.has_content() else None
        if key is None:
            return call_next(message, context)
        parts = parts_of(message.content.array_records[key])
        store = self._store(context)
        node = revive(store.load(), parts.get("terms"))
        if node is None:
            return _decline(message, parts["letter"])
        try:
            given = node.follow(parts["letter"], parts["exact"])
        except (OutOfOrderError, ForeignError):
            return _decline(message, parts["letter"])

        message.content = replaced(message.content, key, given)
        reply = call_next(message, context)
        if reply.has_error():
            return reply
        if wants_update(message):
            reply.content = node.with_update(reply.content, key)
        else:
            reply.content = node.with_receipt(reply.content)
        store.save(node.terms, node.handle)
        return reply


compression_mod = CompressionMod()
