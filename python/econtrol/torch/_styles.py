"""What DistributedOptimizer compresses: each rank's update, or its gradient."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from econtrol._arrays import Bytes
from econtrol._settings import Options
from econtrol.errors import Error
from econtrol.torch._error_copy import ErrorCopy
from econtrol.torch._exchange import Exchange
from econtrol.torch._look_ahead import LookAhead, may_move
from econtrol.torch._peers import Part, Peers
from econtrol.torch._survey import sparse_tables

Action = Callable[[], None]
Attach = Callable[[], Sequence[Bytes]]


def _dense_gradient(parameter: Tensor) -> Tensor:
    gradient = parameter.grad
    if gradient is None:
        return torch.zeros_like(parameter)
    return gradient.to_dense() if gradient.is_sparse else gradient


class Gradients:
    """All ranks give the same direction to their optimizers, so there is only one model."""

    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange

    def cover(self, parameters: Mapping[str, Tensor]) -> None:
        self.exchange.cover(parameters)
        self._sparse = sparse_tables(self.exchange.model)

    def active(self) -> list[bool]:
        names, parameters = self.exchange.names, self.exchange.parameters
        gradients = [parameter.grad for parameter in parameters]
        for name, parameter, gradient in zip(names, parameters, gradients, strict=True):
            if gradient is not None and gradient.is_sparse and id(parameter) not in self._sparse:
                raise Error(f"'{name}' has a sparse gradient, which needs compress='update'")
        return [gradient is not None for gradient in gradients]

    def level(self, groups: Sequence[Mapping[str, Any]]) -> float:
        return 1

    def step_alone(self, step: Action) -> None:
        step()

    def step_together(self, step: Action, attach: Attach) -> list[list[Part]]:
        parameters = self.exchange.parameters
        gradients = [_dense_gradient(each) for each in parameters]
        attached = self.exchange.average(lambda: gradients, attach)
        for parameter, direction in zip(parameters, gradients, strict=True):
            if id(parameter) in self._sparse:
                parameter.grad = direction.to_sparse(1)
            elif parameter.grad is None:
                parameter.grad = direction
        for i in self.exchange.idle:
            parameters[i].grad = None
        step()
        return attached

    def begin_step(self) -> None:
        pass

    def call_off(self) -> None:
        pass

    def shared_weights(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def unsent(self) -> dict[str, Tensor]:
        return {}

    def load_unsent(self, saved: Mapping[str, Tensor]) -> None:
        pass

    def close(self) -> None:
        pass


class Updates(Gradients):
    """Each rank steps a model of its own, and sends how far that is from the shared one."""

    def __init__(
        self,
        peers: Peers,
        model: nn.Module,
        method: str,
        compressor: str,
        options: Options,
        look_ahead: bool,
    ) -> None:
        # That distance is then just what ec compresses, so the client needs no e of its own.
        self._keeps_error = (
            look_ahead and method == "ec" and not {"eta", "beta", "start"} & {*options}
        )
        self._looks_ahead = look_ahead
        options = {**options, "error_outside": self._keeps_error}
        super().__init__(Exchange(peers, model, method, compressor, options))
        self._models = LookAhead(model)

    def cover(self, parameters: Mapping[str, Tensor]) -> None:
        super().cover(parameters)
        self._models.cover(parameters)
        shows_error = self._looks_ahead and self.exchange.codecs.description.keeps_error
        self._error = ErrorCopy(self.exchange) if shows_error else None

    @property
    def models(self) -> LookAhead:
        if self._models.closed:
            raise Error("this optimizer was closed, or a newer one has taken its parameters")
        return self._models

    def active(self) -> list[bool]:
        return [may_move(parameter) for parameter in self.exchange.parameters]

    def level(self, groups: Sequence[Mapping[str, Any]]) -> float:
        return sum(
            float(group.get("lr") or 0) * sum(map(Tensor.numel, group["params"]))
            for group in groups
        )

    def step_alone(self, step: Action) -> None:
        self.models.show_own()
        step()
        self.models.finish_step()

    def step_together(self, step: Action, attach: Attach) -> list[list[Part]]:
        exchange = self.exchange

        def take_step() -> list[Tensor]:
            with exchange.untimed():
                self.step_alone(step)
            if self._error is not None:
                self._error.subtract_from(self.models.listed(exchange.names))
            return self.models.listed(exchange.names)

        if self._keeps_error:
            return exchange.descend(take_step, exchange.parameters, attach)
        attached = exchange.average(take_step, attach)
        directions = self.models.listed(exchange.names)
        torch._foreach_sub_(exchange.parameters, directions)
        if self._error is None:
            torch._foreach_zero_(directions)
        else:
            self._error.copy_to(directions)
        return attached

    def begin_step(self) -> None:
        if not self._models.closed:
            self._models.show_own()
        if self._models.cleared:
            self.exchange.start_afresh()
        self._models.cleared = False

    def call_off(self) -> None:
        self.models.settle()

    def shared_weights(self) -> contextlib.AbstractContextManager[None]:
        return self.models.held_back()

    def unsent(self) -> dict[str, Tensor]:
        return self.models.unsent()

    def load_unsent(self, saved: Mapping[str, Tensor]) -> None:
        self.models.settle()
        self.models.resumed = True
        for name, spare in self.models.spares.items():
            spare.copy_(saved.get(name, torch.zeros(())))

    def close(self) -> None:
        self.models.close()
