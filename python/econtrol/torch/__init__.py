"""Compressed training in PyTorch: an optimizer in place of DDP, or a hook inside it."""

from econtrol.torch._hook import Hook, register
from econtrol.torch._optimizer import DistributedOptimizer

__all__ = ["DistributedOptimizer", "Hook", "register"]
