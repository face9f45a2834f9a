"""The core's node, in terms of Flower's records."""

import logging

import numpy as np
from flwr.app import ArrayRecord, RecordDict

from econtrol import _core
from econtrol.errors import Error
from econtrol.flower import _bundles
from econtrol.flower._layout import Arrays
from econtrol.flower._parcels import OWN_KEY, Terms, parcel, replaced
from econtrol.flower._records import to_numpy, to_record
from econtrol.flower._stores import Saved

_log = logging.getLogger("flwr")


class Node:
    def __init__(self, terms: bytes) -> None:
        self.terms = terms
        read = Terms.from_json(terms)
        self.layout = read.layout
        self.handle = _core.node_create(read.settings)
        self._vector = self.layout.new_vector()  # the model, and then the update
        self._views = dict(self.layout.views(self._vector))
        self._given: Arrays = {}

    def follow(self, order: bytes, bundle: bytes) -> ArrayRecord:
        _core.node_follow(self.handle, order)
        _core.node_read(self.handle, self._vector, None)
        record = to_record(_bundles.unpack(self.layout, bundle, self._views))
        self._given = to_numpy(record)
        return record

    def with_update(self, content: RecordDict, model_key: str) -> RecordDict:
        keys = list(content.array_records)
        if model_key not in keys and len(keys) != 1:
            raise Error(f"econtrol needs the trained model in the reply, as '{model_key}'")
        key = model_key if model_key in keys else keys[0]
        trained = to_numpy(content.array_records[key])
        if misfit := self.layout.misfit(trained):
            raise Error(f"econtrol needs the reply to have the arrays that were sent: {misfit}")
        twins = _bundles.twins_in(self.layout, trained)
        for name in twins:
            self._views[name].fill(0)
        with np.errstate(over="ignore", invalid="ignore"):
            is_step = self._write_update({n: trained[n] for n in self._views if n not in twins})
        letter = _core.node_reply(self.handle, self._vector)
        exact = bytes([is_step]) + _bundles.pack(self.layout, trained, twins)
        return replaced(content, key, parcel(letter=letter, exact=exact))

    def _write_update(self, trained: Arrays) -> bool:
        """Returns whether the reply is a step or a gradient, which the model would swamp."""
        squared_length = 0.0
        for name, values in trained.items():
            wide = values if values.itemsize >= 4 else values.astype(np.float32)
            np.subtract(wide, self._given[name], out=self._views[name], dtype=wide.dtype.type)
            squared_length += float(np.vdot(wide, wide))
        if not squared_length < float(self._vector @ self._vector):
            return False
        for name, values in trained.items():
            self._views[name][...] = values
        return True

    def with_receipt(self, content: RecordDict) -> RecordDict:
        return replaced(content, OWN_KEY, parcel(letter=_core.node_reply(self.handle, None)))


def revive(saved: Saved, new_terms: bytes | None) -> Node | None:
    """Whatever cannot be read back is as good as lost, which the protocol mends."""
    if saved.terms and new_terms in (None, saved.terms):
        try:
            node = Node(saved.terms)
            _core.state_import(node.handle, saved.state)
        except (ValueError, KeyError, TypeError) as error:
            _log.warning("econtrol: starting anew, since the saved state is unusable: %s", error)
        else:
            return node
    return Node(new_terms) if new_terms else None
