"""The core's hub, in terms of Flower's records and node ids."""

import dataclasses
import secrets
from collections.abc import Collection

import numpy as np
from flwr.app import ArrayRecord

from econtrol import _core
from econtrol.errors import MalformedError, NotFiniteError
from econtrol.flower import _bundles
from econtrol.flower._layout import Arrays, in_range
from econtrol.flower._parcels import Terms, parcel, parts_of
from econtrol.flower._records import to_record

_PATIENCE = 20  # rounds for which the state of a node that is offline is kept


class DeclinedError(Exception):
    """The node lacks the model that its order builds on."""


class Hub:
    def __init__(self, wished: Terms) -> None:
        _, compressor, downlink = _core.plan_federation(wished.settings)
        options = wished.options | {"downlink": downlink}
        self.handle = _core.hub_create(wished.settings, secrets.randbits(64))
        options.pop("threads", None)  # each node knows its own machine
        self.terms = dataclasses.replace(wished, compressor=compressor, options=options)
        self.layout = wished.layout
        self.numbers: dict[int, int] = {}
        self._json = self.terms.to_json()
        self._rounds_offline: dict[int, int] = {}
        self._model: Arrays = {}
        self._floats: set[str] = set()  # at the start; FedAvg turns integers into floats
        self._bundle = b""
        self._vector = self.layout.new_vector()

    def publish(self, model: Arrays) -> None:
        with np.errstate(over="ignore"):
            for name, part in self.layout.views(self._vector):
                part[...] = model[name]
        _core.hub_publish(self.handle, self._vector)
        if not self._model:
            self._floats = {name for name, values in model.items() if values.dtype.kind in "fc"}
        self._model = model
        self._bundle = _bundles.pack(self.layout, model, _bundles.twins_in(self.layout, model))

    def order(self, node_id: int) -> ArrayRecord:
        number = self.numbers.setdefault(node_id, len(self.numbers))
        self._rounds_offline[node_id] = 0
        letter, whole = _core.hub_order(self.handle, number)
        return parcel(letter=letter, exact=self._bundle, **({"terms": self._json} if whole else {}))

    def receive(self, node_id: int, record: ArrayRecord, trains: bool) -> ArrayRecord | None:
        """The node's model: the server's own, plus the node's update."""
        parts = parts_of(record)
        if not {"letter"} <= parts.keys() <= {"letter", "exact"}:
            raise MalformedError("the reply's parts are not econtrol's")
        update = self._vector if trains else None
        if _core.hub_receive(self.handle, self.numbers[node_id], parts["letter"], update):
            raise DeclinedError
        if update is None:
            return None
        exact = parts.get("exact", b"")
        is_step = exact[:1] == b"\1"
        lossy = {
            name: part if is_step else self._moved(name, part)
            for name, part in self.layout.views(update)
        }
        trained = _bundles.unpack(self.layout, exact[1:], lossy)
        return to_record({name: self._checked(name, values) for name, values in trained.items()})

    def _moved(self, name: str, update: np.ndarray) -> np.ndarray:
        start = self._model[name]
        moved = update if start.itemsize <= update.itemsize else np.empty_like(start)
        np.add(start, update, out=moved)
        return moved

    def _checked(self, name: str, values: np.ndarray) -> np.ndarray:
        start = self._model[name]
        kind = values.dtype.kind
        if kind != start.dtype.kind and (kind == "c" or name in self._floats):
            raise MalformedError(f"array '{name}' holds {values.dtype}, not {start.dtype}")
        if kind not in "fc":
            return values
        # The core has checked the update, which can yet overflow 16 bits.
        if name not in self.layout.shapes or 2 in (values.itemsize, start.itemsize):
            with np.errstate(over="ignore"):
                fit = in_range(values.astype(start.dtype) if start.dtype == np.float16 else values)
            if not fit.all() and not (fit | np.isclose(values, start, equal_nan=True)).all():
                raise NotFiniteError(f"array '{name}' holds NaN, infinity or too large a value")
        # Stock strategies sum in the first reply's type, which one node must not narrow.
        narrow = start.dtype.kind in "fc" and values.itemsize < min(start.itemsize, 4)
        return values.astype(np.float32) if narrow else values

    def count_round(self, online: Collection[int]) -> None:
        """A node that restarts usually has a new id, so the old one's state must go some day."""
        for node_id, rounds in list(self._rounds_offline.items()):
            self._rounds_offline[node_id] = 0 if node_id in online else rounds + 1
            if self._rounds_offline[node_id] > _PATIENCE:
                _core.hub_forget(self.handle, self.numbers[node_id])
                del self._rounds_offline[node_id]
