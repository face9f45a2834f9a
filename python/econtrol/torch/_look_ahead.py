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

_owners: "weakref.WeakValueDictionary[int, LookAhead]" = weakref.WeakValueDictionary()


class _Trigger:
    """A module's hook. It keeps no optimizer alive, and a copy of it does nothing."""

    def __init__(self, method: Callable[[nn.Module], None] | None = None) -> None:
        self._method = weakref.WeakMethod(method) if method else None

    def __call__(self, module: nn.Module, *_: object) -> None:
        if not torch.compiler.is_compiling():
            self.pull(module)

    def pull(self, module: nn.Module) -> None:
        if self._method and (method := self._method()):
            method(module)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()


class _RootTrigger(_Trigger):
    """It runs even in a compiled model, where a break before the forward pass costs nothing."""

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def __call__(self, module: nn.Module, *_: object) -> None:
        self.pull(module)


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
        self._parameters: Mapping[str, Tensor] = {}
        self._shared: dict[str, Tensor] = {}  # of those whose spare is now the rank's own model
        self._showing_own = False
        self._held_back = 0
        self._handles = [
            model.register_forward_pre_hook(_RootTrigger(self._before_forward), prepend=True)
        ]
        for part in _entry_points(model):
            if not isinstance(part, torch.jit.ScriptModule):
                self._handles.append(
                    part.register_forward_pre_hook(_Trigger(self._before_part), prepend=True)
                )
        for part in model.modules():
            self._handles.append(part.register_state_dict_pre_hook(_Trigger(self.show_shared)))
            self._handles.append(part.register_load_state_dict_pre_hook(_Trigger(self.settle)))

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

    def show_own(self) -> None:
        if self._showing_own:
            return
        for name, parameter in self._parameters.items():
            if name not in self._shared and may_move(parameter):
                shared = self._shared[name] = parameter.data
                spare = self.spares[name] = self.spares[name].to(shared)
                torch.sub(shared, spare, out=spare)
            if name in self._shared:
                parameter.data = self.spares[name]
        self._showing_own = True

    def show_shared(self, _: object = None) -> None:
        """Leaves the spares as they are, since a graph may still need them."""
        for name, shared in self._shared.items() if self._showing_own else ():
            self._parameters[name].data = shared
        self._showing_own = False

    def settle(self, _: object = None) -> None:
        """Back to the state between steps."""
        self.show_shared()
        for name, shared in self._shared.items():
            torch.sub(shared, self.spares[name], out=self.spares[name])
        self._shared.clear()

    def unsent(self) -> dict[str, Tensor]:
        """Copies, which disturb nothing."""
        return {
            name: self._shared[name] - spare if name in self._shared else spare.clone()
            for name, spare in self.spares.items()
        }

    def listed(self, names: Sequence[str]) -> list[Tensor]:
        return [self.spares[name] for name in names]

    @contextlib.contextmanager
    def held_back(self) -> Iterator[None]:
        was_own = self._showing_own
        self.show_shared()
        self._held_back += 1
        try:
            yield
        finally:
            self._held_back -= 1
            if was_own:
                self.show_own()

    def _before_part(self, module: nn.Module) -> None:
        if module.training and torch.is_grad_enabled() and not self._held_back:
            self.show_own()

    def _before_forward(self, model: nn.Module) -> None:
        if not model.training:
            self.show_shared()
        self._before_part(model)
