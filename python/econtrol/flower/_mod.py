"""The ClientApp's side."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from flwr.app import Context, Message, RecordDict

from econtrol import _core
from econtrol.errors import Error, ForeignError, OutOfOrderError
from econtrol.flower import _bundles
from econtrol.flower._layout import Arrays, Layout
from econtrol.flower._parcels import (
    OWN_KEY,
    Terms,
    key_of_parcel,
    parcel,
    parts_of,
    replaced,
    to_numpy,
    to_record,
    wants_update,
)
from econtrol.flower._stores import FOLDER_KEY, ContextStore, FileStore, Saved

_log = logging.getLogger("flwr")


class _Node:
    def __init__(self, terms: bytes) -> None:
        self._terms = terms
        read = Terms.from_json(terms)
        self.layout: Layout = read.layout
        self.handle = _core.node_create(read.settings)

    def follow(self, order: bytes, bundle: bytes) -> Arrays:
        _core.node_follow(self.handle, order)
        model = self.layout.new_vector()
        _core.node_read(self.handle, model, None)
        return _bundles.unpack(self.layout, bundle, dict(self.layout.views(model)))

    def with_update(self, content: RecordDict, model_key: str, given: Arrays) -> RecordDict:
        keys = list(content.array_records)
        if model_key not in keys and len(keys) != 1:
            raise Error(f"econtrol needs the trained model in the reply, as '{model_key}'")
        key = model_key if model_key in keys else keys[0]
        trained = to_numpy(content.array_records[key])
        if misfit := self.layout.misfit(trained):
            raise Error(f"econtrol needs the reply to have the arrays that were sent: {misfit}")
        twins = _bundles.twins_in(self.layout, trained)
        as_sent, update = self.layout.new_vector(), self.layout.new_vector()
        views = zip(self.layout.views(as_sent), self.layout.views(update), strict=True)
        with np.errstate(over="ignore", invalid="ignore"):
            for (name, values), (_, change) in views:
                if name in twins:
                    values[...] = change[...] = 0
                    continue
                values[...] = trained[name]
                wide = np.result_type(trained[name], np.float32)
                np.subtract(trained[name], given[name], out=change, dtype=wide)
            # Some apps reply with a step or a gradient, which the model would swamp.
            is_step = bool(as_sent @ as_sent < update @ update)
        letter = _core.node_reply(self.handle, as_sent if is_step else update)
        exact = bytes([is_step]) + _bundles.pack(self.layout, trained, twins)
        return replaced(content, key, parcel(letter=letter, exact=exact))

    def with_receipt(self, content: RecordDict) -> RecordDict:
        return replaced(content, OWN_KEY, parcel(letter=_core.node_reply(self.handle, None)))

    def saved(self) -> Saved:
        return Saved(self._terms, _core.state_export(self.handle))


def _revive(saved: Saved, new_terms: bytes | None) -> _Node | None:
    """Whatever cannot be read back is as good as lost, which the protocol mends."""
    if saved.terms and new_terms in (None, saved.terms):
        try:
            node = _Node(saved.terms)
            _core.state_import(node.handle, saved.state)
        except (ValueError, KeyError, TypeError) as error:
            _log.warning("econtrol: starting anew, since the saved state is unusable: %s", error)
        else:
            return node
    return _Node(new_terms) if new_terms else None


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
        node = _revive(store.load(), parts.get("terms"))
        if node is None:
            return _decline(message, parts["letter"])
        try:
            given = node.follow(parts["letter"], parts["exact"])
        except (OutOfOrderError, ForeignError):
            return _decline(message, parts["letter"])

        message.content = replaced(message.content, key, to_record(given))
        reply = call_next(message, context)
        if reply.has_error():
            return reply
        if wants_update(message):
            reply.content = node.with_update(reply.content, key, given)
        else:
            reply.content = node.with_receipt(reply.content)
        store.save(node.saved())
        return reply


compression_mod = CompressionMod()
