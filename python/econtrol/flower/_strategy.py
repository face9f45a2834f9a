"""The ServerApp's side."""

import copy
import logging
from collections.abc import Collection, Iterable
from typing import Any, Unpack, cast

from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord
from flwr.serverapp import Grid
from flwr.serverapp.strategy import (
    DifferentialPrivacyClientSideAdaptiveClipping,
    DifferentialPrivacyClientSideFixedClipping,
    Result,
    Strategy,
)

from econtrol import _core
from econtrol._settings import MethodOptions, Options, pack
from econtrol.errors import Error
from econtrol.flower._hub import Hub
from econtrol.flower._layout import Layout
from econtrol.flower._parcels import Terms
from econtrol.flower._phase import Phase
from econtrol.flower._records import is_same, to_numpy
from econtrol.flower._screening import Screen, nested

_CLIPPED_BY_CLIENTS = (
    DifferentialPrivacyClientSideAdaptiveClipping,
    DifferentialPrivacyClientSideFixedClipping,
)
_CLIPPING_KEY = "clipping_norm"  # which those put in the config
_VOIDS_PRIVACY = (
    "a compressed update can exceed the norm that the client clipped it to, which would void the "
    "privacy guarantee; use server-side clipping"
)
_FLOWERS_TIMEOUT = 3600
_log = logging.getLogger("flwr")


class Compressed(Strategy):
    """Compresses all that `strategy` exchanges with nodes that have `compression_mod`.

    `compressor` is for updates and `downlink` for the model. `exact` names arrays that must not be
    rounded, beyond vectors and integers. docs/flower.md has the rest.
    """

    def __init__(
        self,
        strategy: Strategy,
        method: str = "auto",
        compressor: str = "auto",
        *,
        downlink: str | None = None,
        exact: Collection[str] = (),
        **options: Unpack[MethodOptions],
    ) -> None:
        if not isinstance(strategy, Strategy):
            raise TypeError(f"expected a strategy of flwr.serverapp.strategy, not {strategy!r}")
        if any(isinstance(inner, _CLIPPED_BY_CLIENTS) for inner in nested(strategy)):
            raise Error(_VOIDS_PRIVACY)
        if unknown := options.keys() - MethodOptions.__annotations__.keys():
            raise TypeError(f"unknown option {min(unknown)!r}")
        self.strategy = strategy
        self._wishes = method, compressor, cast(Options, {**options, "downlink": downlink})
        _core.plan_federation(pack(1 << 20, *self._wishes))  # so that a typo shows at once
        self._exact = {exact} if isinstance(exact, str) else set(exact)
        self.timeout: float = _FLOWERS_TIMEOUT  # for nodes that must be asked again
        self._hub: Hub | None = None
        self._published: dict[str, Array] = {}
        self._phases: dict[bool, Phase] = {}

    def summary(self) -> None:
        _log.info("\t├──> Compressed by econtrol, around %s", type(self.strategy).__name__)
        self.strategy.summary()

    def start(
        self,
        grid: Grid,
        initial_arrays: ArrayRecord,
        num_rounds: int = 3,
        timeout: float = _FLOWERS_TIMEOUT,
        *arguments: Any,
        **keywords: Any,
    ) -> Result:
        if type(self) is Compressed and type(self.strategy).start is not Strategy.start:
            raise TypeError(
                f"{type(self.strategy).__name__} has its own start(), which a wrapper would skip; "
                "move it to a subclass of Compressed"
            )
        self.timeout, self._hub, self._published = timeout, None, {}
        return super().start(grid, initial_arrays, num_rounds, timeout, *arguments, **keywords)

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        if _CLIPPING_KEY in config:
            raise Error(f"the config has Flower's '{_CLIPPING_KEY}', and {_VOIDS_PRIVACY}")
        if self._hub:
            self._hub.count_round(set(grid.get_node_ids()))
        messages = self.strategy.configure_train(server_round, arrays, config, grid)
        return self._send(list(messages), arrays, grid, trains=True)

    def aggregate_train(
        self, server_round: int, replies: Iterable[Message]
    ) -> tuple[ArrayRecord | None, MetricRecord | None]:
        taken = self._receive(replies, trains=True)
        arrays, metrics = self.strategy.aggregate_train(server_round, taken)
        return arrays, self._with_counts(metrics, trains=True)

    def configure_evaluate(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        messages = self.strategy.configure_evaluate(server_round, arrays, config, grid)
        return self._send(list(messages), arrays, grid, trains=False)

    def aggregate_evaluate(
        self, server_round: int, replies: Iterable[Message]
    ) -> MetricRecord | None:
        taken = self._receive(replies, trains=False)
        metrics = self.strategy.aggregate_evaluate(server_round, taken)
        return self._with_counts(metrics, trains=False)

    def _new_hub(self, layout: Layout) -> Hub | None:
        if not layout.shapes:
            _log.info("econtrol: the model has nothing to compress, so it travels as it is")
            return None
        hub = Hub(Terms(layout, *self._wishes))
        choices = hub.terms.method, hub.terms.compressor, hub.terms.options["downlink"]
        _log.info("econtrol: method %s, with %s up and %s down", *choices)
        return hub

    def _publish(self, arrays: ArrayRecord) -> None:
        """Evaluation and the next training share a model, which is sent only once."""
        if self._published and is_same(arrays, self._published):
            return
        model = to_numpy(arrays)
        if not self._hub or self._hub.layout.misfit(model):
            self._hub = self._new_hub(Layout.of(model, self._exact))
        if self._hub:
            self._hub.publish(model)
        self._published = {name: copy.copy(array) for name, array in arrays.items()}

    def _send(
        self, messages: list[Message], arrays: ArrayRecord, grid: Grid, trains: bool
    ) -> list[Message]:
        phase = self._phases[trains] = Phase(grid)
        if not messages:
            return []
        self._publish(arrays)
        return [phase.send(message, arrays, self._hub) for message in messages]

    def _receive(self, replies: Iterable[Message], trains: bool) -> list[Message]:
        return self._phases[trains].receive(replies, self.timeout, Screen(self.strategy, trains))

    def _with_counts(self, metrics: MetricRecord | None, trains: bool) -> MetricRecord | None:
        counts = self._phases.pop(trains).counts
        return MetricRecord({**(metrics or {}), **counts}) if counts.total() else metrics
