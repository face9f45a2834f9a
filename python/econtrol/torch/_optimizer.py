"""An optimizer that does DDP's job, with a hundredth of the bytes."""

import contextlib
import functools
import warnings
import weakref
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Literal, NoReturn, Unpack

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from econtrol._settings import Options
from econtrol.errors import Error
from econtrol.torch._buffers import Buffers
from econtrol.torch._exchange import Exchange, check_saved_terms
from econtrol.torch._peers import Peers
from econtrol.torch._styles import Gradients, Updates
from econtrol.torch._survey import (
    describe,
    fingerprint,
    named_parameters,
    overflowed,
    peaks,
    refuse_distributed_checkpoint,
    refuse_unsupported,
)

_CHECK_PERIOD = 100


class DistributedOptimizer(torch.optim.Optimizer):
    """Wraps an optimizer, so that each `step()` ends with the same model on all ranks.

    Give it the plain model, not a DistributedDataParallel. docs/pytorch.md is the guide.
    """

    # GradScaler then calls step() even after an overflow, which the other ranks must hear of.
    _step_supports_amp_scaling = True

    def __init__(
        self,
        optimizer: torch.optim.Optimizer,
        model: nn.Module,
        method: str = "auto",
        compressor: str = "auto",
        *,
        compress: Literal["auto", "gradient", "update"] = "auto",
        look_ahead: bool = True,
        local_steps: int = 1,
        process_group: dist.ProcessGroup | None = None,
        **options: Unpack[Options],
    ) -> None:
        if compress == "auto":
            steps_alone = local_steps != 1 or isinstance(optimizer, torch.optim.LBFGS)
            compress = "update" if steps_alone else "gradient"
        self.optimizer, self._model = optimizer, model
        self._peers = Peers(process_group, model)
        self._own_terms = {
            "interface": "optimizer",
            "local_steps": local_steps,
            "compress": compress,
            "look_ahead": look_ahead,
        }
        self._local_steps, self._stepping, self._versions = local_steps, False, 0
        self._optimizer_step_pre_hooks, self._optimizer_step_post_hooks = (
            OrderedDict(),
            OrderedDict(),
        )

        def prepare() -> dict[str, object]:
            _check_arguments(optimizer, model, compress, local_steps)
            self._buffers = Buffers(model)
            # Small networks of convolutions lose accuracy at a hundredth.
            options.setdefault("generous", any(each.dim() > 2 for each in model.parameters()))
            self._style = (
                Updates(self._peers, model, method, compressor, options, look_ahead)
                if compress == "update"
                else Gradients(Exchange(self._peers, model, method, compressor, options))
            )
            self._style.cover(self._trained())
            everything = describe("parameter", self._named()) | describe(
                "buffer", self._buffers.current()
            )
            return (
                self._own_terms
                | everything
                | self._exchange.terms()
                | {"what is trained": self._exchange.names}
            )

        self._peers.agree(prepare)
        self._peers.copy_from_first(
            each for _, each in sorted((self._named() | self._buffers.current()).items())
        )
        self._buffers.remember()
        self._peers.bytes_sent = self._peers.bytes_received = 0
        self._guard = optimizer.register_step_pre_hook(
            functools.partial(_refuse_lone_step, weakref.ref(self))
        )
        # That argument is the only way to lower the scale on a rank that did not overflow.
        warnings.filterwarnings(
            "ignore", "GradScaler is going to stop passing itself", FutureWarning
        )

    def __getattr__(self, name: str) -> Any:
        """`param_groups`, `state` and the rest are the wrapped optimizer's."""
        if name == "optimizer":
            raise AttributeError(name)
        return getattr(self.optimizer, name)

    def __setattr__(self, name: str, value: Any) -> None:
        owner = self.optimizer if name in ("state", "param_groups", "defaults") else self
        object.__setattr__(owner, name, value)

    def join_hook(self, **_: object) -> NoReturn:
        raise Error("Join is not supported: all ranks must take the same number of steps")

    def __getstate__(self) -> dict[str, Any]:
        raise TypeError("a DistributedOptimizer cannot be pickled; save its state_dict()")

    def zero_grad(self, set_to_none: bool = True) -> None:
        self.optimizer.zero_grad(set_to_none)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        self.optimizer.add_param_group(param_group)

    @torch.optim.Optimizer.profile_hook_step
    def step(
        self,
        closure: Callable[[], Any] | None = None,
        grad_scaler: torch.amp.GradScaler | None = None,
    ) -> Any:
        """Steps and exchanges. If a gradient is not finite on any rank, all skip the step."""
        refuse_distributed_checkpoint()  # which steps an optimizer that has no state yet
        if "found_inf" in vars(self):
            raise Error("this version of GradScaler is not supported: it no longer passes itself")
        with torch.enable_grad():
            loss = closure() if closure else None
        if grad_scaler and not grad_scaler._found_inf_per_device(self):
            grad_scaler.unscale_(self)

        def step_locally() -> None:
            self._stepping = True
            try:
                if isinstance(self.optimizer, torch.optim.LBFGS):
                    self.optimizer.step(closure)
                else:
                    self.optimizer.step()
            finally:
                self._stepping = False

        with torch.no_grad():
            self._style.begin_step()
            if self._try_step(step_locally):
                self._exchange.count_step()
                return loss
            self._style.call_off()
            self._buffers.repair()
        if grad_scaler:
            for found in grad_scaler._found_inf_per_device(self).values():
                found.fill_(1)
        else:
            warnings.warn("a gradient is not finite, so the step is skipped", stacklevel=2)
        return loss

    def shared_weights(self) -> contextlib.AbstractContextManager[None]:
        """Within it the model is the shared one, even in training. One rank may use it alone."""
        return self._style.shared_weights()

    def close(self) -> None:
        """Leaves the shared model, without any hook on it."""
        self._guard.remove()
        self._style.close()

    def stats(self) -> dict[str, float]:
        """This rank's steps, bytes and seconds so far."""
        return self._exchange.stats()

    def state_dict(self) -> dict[str, Any]:
        """The wrapped optimizer's, with this rank's own state. Save one for each rank."""
        own = {
            "optimizer_terms": self._own_terms,
            "unsent": self._style.unsent(),
        }
        return self.optimizer.state_dict() | {"econtrol": self._exchange.state_dict() | own}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """It also takes the state of a plain optimizer."""
        state = state_dict.get("econtrol")
        if state:
            check_saved_terms(state.get("optimizer_terms", {}), self._own_terms)
        named = self._named()
        if state and state["names"] != self._exchange.names and named.keys() >= {*state["names"]}:
            self._style.cover({name: named[name] for name in state["names"]})
        if state:
            own = self._exchange.load_state_dict(state)
            self._style.load_unsent(state["unsent"] if own else {})
        self.optimizer.load_state_dict(
            {key: value for key, value in state_dict.items() if key != "econtrol"}
        )

    @property
    def _exchange(self) -> Exchange:
        return self._style.exchange

    def _stepped(self) -> list[Tensor]:
        return [parameter for group in self.param_groups for parameter in group["params"]]

    def _named(self) -> dict[str, Tensor]:
        """The model's parameters, and any others that the optimizer has."""
        named: dict[str, Tensor] = {**named_parameters(self._model)}
        known = set(map(id, named.values()))
        return named | {
            f"optimizer.{i}": each
            for i, each in enumerate(self._stepped())
            if id(each) not in known
        }

    def _trained(self) -> dict[str, Tensor]:
        trained = {id(parameter) for parameter in self._stepped() if parameter.requires_grad}
        return {
            name: parameter for name, parameter in self._named().items() if id(parameter) in trained
        }

    def _try_step(self, step_locally: Callable[[], None]) -> bool:
        stepped = self._stepped()
        exchanges, since = divmod(self._exchange.calls + 1, self._local_steps)
        if since > 0:
            finite = not overflowed(peaks([each.grad for each in stepped]))
            if finite:
                self._style.step_alone(step_locally)
            else:
                self._exchange.count_skipped()
            return finite

        def look() -> tuple[list[float], list[bool], float]:
            return (
                peaks([each.grad for each in stepped]),
                self._style.active(),
                self._style.level(self.param_groups),
            )

        covered = set(map(id, self._exchange.parameters))
        grown = any(id(each) not in covered and each.requires_grad for each in stepped)
        wanted = self._trained() if grown else {}
        doubt = exchanges % _CHECK_PERIOD == 0 or (
            self._local_steps == 1 and self._versions != _versions_of(stepped)
        )
        if not self._exchange.vote(look, error_too=False, wanted=wanted, doubt=doubt):
            return False
        checks = self._exchange.doubted or exchanges == 1
        if grown:
            self._grow(wanted)
            self._exchange.vote(look, error_too=False)
        self._buffers.merge(self._style.step_together(step_locally, self._buffers.changes))
        if checks:
            self._restore_one_model()
        self._versions = _versions_of(stepped)
        return True

    def _restore_one_model(self) -> None:
        """Ranks come apart if weights are set on some alone, or their optimizers differ."""
        parameters = self._exchange.parameters
        prints = self._peers.share("weights", lambda: [str(fingerprint(parameters)).encode()])
        if len({parts[0].tobytes() for parts in prints}) > 1:
            warnings.warn(
                "the ranks' shared weights differ, so all now take rank 0's", stacklevel=1
            )
            self._peers.copy_from_first(parameters)

    def _grow(self, trained: dict[str, Tensor]) -> None:
        """Takes in parameters that were unfrozen or added."""
        covered = dict(zip(self._exchange.names, self._exchange.parameters, strict=True))

        def prepare() -> dict[str, object]:
            self._style.cover(covered | trained)
            self._buffers = Buffers(self._model)
            return self._exchange.terms() | describe("buffer", self._buffers.current())

        self._peers.agree(prepare)
        added = [trained[name] for name in sorted(trained.keys() - covered.keys())]
        self._peers.copy_from_first([*added, *self._buffers.current().values()])
        self._buffers.remember()


def _versions_of(parameters: list[Tensor]) -> int:
    """It grows with each edit in place."""
    return sum(parameter._version for parameter in parameters)


def _refuse_lone_step(wrapper: Callable[[], DistributedOptimizer | None], *_: object) -> None:
    if (alive := wrapper()) and not alive._stepping:
        raise Error("call step() on the DistributedOptimizer, not on the optimizer that it wraps")


def _check_arguments(optimizer: object, model: object, compress: str, local_steps: int) -> None:
    if not isinstance(optimizer, torch.optim.Optimizer) or not isinstance(model, nn.Module):
        raise TypeError("DistributedOptimizer takes an optimizer, and then its model")
    refuse_unsupported(model, optimizer)
    if any(isinstance(module, DistributedDataParallel) for module in model.modules()):
        raise Error(
            "give the plain model, since this replaces DistributedDataParallel; "
            "to keep that, use econtrol.torch.register()"
        )
    if not {id(each) for group in optimizer.param_groups for each in group["params"]} & set(
        map(id, model.parameters())
    ):
        raise Error("the optimizer has none of this model's parameters")
    if compress not in ("update", "gradient"):
        raise Error(f"compress takes 'auto', 'gradient' or 'update', not {compress!r}")
    if not isinstance(local_steps, int) or local_steps < 1:
        raise Error(f"local_steps must be a whole number from 1, not {local_steps!r}")
    if compress == "gradient" and (local_steps > 1 or isinstance(optimizer, torch.optim.LBFGS)):
        raise Error("local_steps and LBFGS need compress='update'")
