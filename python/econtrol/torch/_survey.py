"""Facts about a model, and what we cannot train."""

import traceback
from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor, nn

from econtrol.errors import Error
from econtrol.torch._staging import axis_order

_LARGEST_GRADIENT = 2.0**112


def plain_name(name: str) -> str:
    """The same whether or not the model is compiled."""
    return name.replace("_orig_mod.", "")


def named_parameters(model: nn.Module) -> dict[str, nn.Parameter]:
    """A tied one comes once."""
    return {plain_name(name): parameter for name, parameter in model.named_parameters()}


def embedding_tables(model: nn.Module) -> set[int]:
    """The ids of the weights whose rows may be idle for long."""
    kinds = nn.Embedding | nn.EmbeddingBag
    return {id(module.weight) for module in model.modules() if isinstance(module, kinds)}


def sparse_tables(model: nn.Module) -> set[int]:
    """The ids of the weights that get sparse gradients."""
    return {id(each.weight) for each in model.modules() if getattr(each, "sparse", None) is True}


def describe(kind: str, tensors: Mapping[str, Tensor]) -> dict[str, object]:
    def layout(tensor: Tensor) -> str:
        order = axis_order(tensor) if kind == "parameter" else None
        return f"{list(tensor.shape)} {tensor.dtype}" + (
            f" stored as axes {order}" if order else ""
        )

    return {f"{kind} '{name}'": layout(tensor) for name, tensor in tensors.items()}


def _is_a(thing: object, names: Iterable[str]) -> bool:
    """By name, which spares importing them."""
    return any(kind.__name__ in names for kind in type(thing).__mro__)


def refuse_unsupported(model: nn.Module, optimizer: object = None) -> None:
    if any(_is_a(each, ["FullyShardedDataParallel", "FSDPModule"]) for each in model.modules()):
        raise Error("FSDP is not supported: every rank must hold the whole model")
    if _is_a(
        optimizer, ["ZeroRedundancyOptimizer", "PostLocalSGDOptimizer", "DistributedOptimizer"]
    ):
        raise Error(f"{type(optimizer).__name__} is not supported: it has an exchange of its own")
    for name, parameter in model.named_parameters():
        if _is_a(parameter, ["DTensor"]):
            raise Error(
                f"'{name}' is a DTensor; sharded and tensor-parallel models are not supported"
            )
        if nn.parameter.is_lazy(parameter) or parameter.is_meta:
            raise Error(f"'{name}' has no values yet; initialise the model first")
        if parameter.is_complex() or parameter.layout is not torch.strided:
            raise Error(f"'{name}' is complex or sparse, which is not supported")


def refuse_distributed_checkpoint() -> None:
    """It leaves our state out, or keeps one rank's for all. Only the stack shows that it calls."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_globals.get("__name__", "").startswith("torch.distributed.checkpoint"):
            raise Error(
                "torch.distributed.checkpoint would lose econtrol's state, which differs by rank; "
                "give it the model alone, and save state_dict() on each rank with torch.save"
            )


def peaks(tensors: Sequence[Tensor | None]) -> list[float]:
    """Each one's largest magnitude: NaN if it holds one, and 0 if there is no tensor."""
    found = [0.0] * len(tensors)
    on_gpus: dict[torch.device, dict[int, Tensor]] = {}
    for i, tensor in enumerate(tensors):
        if tensor is not None and tensor.is_sparse:
            tensor = tensor.coalesce().values()
        if tensor is None or tensor.numel() == 0:
            continue
        if tensor.is_cuda:
            on_gpus.setdefault(tensor.device, {})[i] = tensor
            continue
        order = axis_order(tensor)
        least, most = (tensor.permute(order) if order else tensor).aminmax()
        found[i] = max(-least.item(), most.item())
    # A GPU is asked once, since each answer waits for it.
    for group in on_gpus.values():
        norms = torch.stack(torch._foreach_norm(list(group.values()), torch.inf))
        for i, peak in zip(group, norms.tolist(), strict=True):
            found[i] = peak
    return found


def overflowed(magnitudes: Iterable[float]) -> bool:
    """NaN counts too."""
    return not all(each < _LARGEST_GRADIENT for each in magnitudes)


def fingerprint(tensors: Iterable[Tensor]) -> int:
    """From the sums of their bits, which take one quick pass."""
    sums = []
    for tensor in tensors:
        bits = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[
            tensor.element_size()
        ]
        sums.append(int(tensor.detach().view(bits).sum(dtype=bits)))
    return hash(tuple(sums))
