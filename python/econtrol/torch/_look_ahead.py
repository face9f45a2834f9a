"""Two models in one module.

Between steps the parameters are the shared model, and each has a spare tensor with what this rank
has yet to send. A training forward pass turns the spare into the rank's own model, the shared one
less that, and points the parameter at it. So whatever is saved or evaluated is the shared model.
"""

import contextlib
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from econtrol.torch._survey import fingerprint

_owners: "weakref.WeakValueDictionary[int, LookAhead]" = weakref.WeakValueDictionary()


class _Trigger:
    """A module's hook. It keeps no optimizer alive, and a copy of it does nothing."""

    def __init__(self, method: Callable[..., None] | None = None) -> None:
        self._method = weakref.WeakMethod(method) if method else None

    def __call__(self, *arguments: object) -> None:
        if not torch.compiler.is_compiling():
            self.pull(*arguments)

    def pull(self, *arguments: object) -> None:
        if self._method and (method := self._method()):
            method(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()


class _RootTrigger(_Trigger):
    """It runs even in a compiled model, where a break around the forward pass costs nothing."""

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def __call__(self, *arguments: object) -> None:
        self.pull(*arguments)


def _entry_points(module: nn.Module) -> Iterator[nn.Module]:
    """For scripts that call the model's parts, and never the model."""
    for child in module.children():
        yield from (
            _entry_points(child) if isinstance(child, nn.ModuleList | nn.ModuleDict) else [child]
        )


def may_move(parameter: Tensor) -> bool:
    """An optimizer also steps a frozen parameter that still has a gradient."""
    return parameter.requires_grad or parameter.grad is not None


class LookAhead:
    def __init__(self, model: nn.Module) -> None:
        self.spares: dict[str, Tensor] = {}
        self.closed = False
        self.resumed = False  # since the last step, so that weights loaded now go with the spares
        self.cleared = False  # because other weights were loaded
        self._model = model
        self._parameters: Mapping[str, Tensor] = {}
        self._shared: dict[str, Tensor] = {}  # of those that now point at their spare
        self._before_loading: int | None = None
        self._held_back = 0
        self._handles = [
            model.register_forward_pre_hook(_RootTrigger(self._before_forward), prepend=True),
            model.register_forward_hook(_RootTrigger(self._after_forward)),
        ]
        for part in _entry_points(model):
            if not isinstance(part, torch.jit.ScriptModule):
                self._handles.append(
                    part.register_forward_pre_hook(_Trigger(self._before_forward), prepend=True)
                )
        for part in model.modules():
            self._handles.append(part.register_state_dict_pre_hook(_Trigger(self.settle)))
            self._handles.append(
                part.register_load_state_dict_pre_hook(_Trigger(self._before_load))
            )

    def cover(self, parameters: Mapping[str, Tensor]) -> None:
        """Those that it had keep what they have yet to send."""
        self.settle()
        for parameter in parameters.values():
            if (owner := _owners.get(id(parameter), self)) is not self:
                owner.close()
            _owners[id(parameter)] = self
        self._parameters = parameters
        self.spares = {
            name: self.spares[name] if name in self.spares else torch.zeros_like(parameter.detach())
            for name, parameter in parameters.items()
        }

    def close(self) -> None:
        self.settle()
        self.closed = True
        for handle in self._handles:
            handle.remove()

    def show_own(self, *_: object) -> None:
        if self._shared:
            return
        if self._before_loading is not None:
            self._forget_if_replaced()
        for name, parameter in self._parameters.items():
            if may_move(parameter):
                shared = self._shared[name] = parameter.data
                spare = self.spares[name] = self.spares[name].to(shared)
                parameter.data = torch.sub(shared, spare, out=spare)
        torch.clear_autocast_cache()

    def settle(self, *_: object, in_place: bool = False) -> None:
        """Back to the state between steps. Before a step, a graph may still need the spares."""
        if not self._shared:
            return
        with torch.inference_mode(False):
            for name, shared in self._shared.items():
                own, self._parameters[name].data = self.spares[name], shared
                self.spares[name] = torch.sub(shared, own, out=own if in_place else None)
        self._shared.clear()
        torch.clear_autocast_cache()

    def finish_step(self) -> None:
        """Other models, such as a GAN's discriminator, may have run without a step of their own."""
        self.settle(in_place=True)
        self.resumed = False
        for other in set(_owners.values()):
            if other._model is not self._model:
                other.settle()

    def unsent(self) -> dict[str, Tensor]:
        self.settle()
        return {name: spare.clone() for name, spare in self.spares.items()}

    def listed(self, names: Sequence[str]) -> list[Tensor]:
        return [self.spares[name] for name in names]

    @contextlib.contextmanager
    def held_back(self) -> Iterator[None]:
        self.settle()
        self._held_back += 1
        try:
            yield
        finally:
            self._held_back -= 1

    def _before_forward(self, module: nn.Module, *_: object) -> None:
        if module.training and torch.is_grad_enabled() and not self._held_back:
            self.show_own()
        elif not self._model.training and not (torch.is_grad_enabled() and self._trains_parts()):
            self.settle()

    def _trains_parts(self) -> bool:
        return any(part.training for part in _entry_points(self._model))

    def _after_forward(self, model: nn.Module, inputs: object, outputs: object) -> None:
        """The backward pass must see the same weights, whatever happens before it."""
        for output in tree_leaves(outputs) if self._shared else ():
            if isinstance(output, Tensor) and output.grad_fn:
                output.grad_fn.register_prehook(_Trigger(self.show_own))

    def _before_load(self, *_: object) -> None:
        self.settle()
        if self._before_loading is None:
            self._before_loading = fingerprint(self._parameters.values())

    def _forget_if_replaced(self) -> None:
        """What was unsent belongs to the weights before, which may have diverged."""
        if not self.resumed and self._before_loading != fingerprint(self._parameters.values()):
            self.cleared = True
            for spare in self.spares.values():
                spare.zero_()
        self._before_loading = None
