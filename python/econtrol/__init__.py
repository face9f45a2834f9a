"""Gradient compression with error control. `econtrol.torch` and `econtrol.flower` build on it."""

import importlib

from econtrol import _core, theory
from econtrol._client import Client
from econtrol._messages import MessageInfo, add_message, compress, decompress, inspect
from econtrol._server import Server
from econtrol._settings import Description, ExchangePlan, compressors, methods, plan_exchange
from econtrol.errors import (
    DeviceError,
    Error,
    ForeignError,
    MalformedError,
    NotFiniteError,
    OutOfOrderError,
    TooLargeError,
)

__version__: str = _core.VERSION
__all__ = [
    "Client",
    "Description",
    "DeviceError",
    "Error",
    "ExchangePlan",
    "ForeignError",
    "MalformedError",
    "MessageInfo",
    "NotFiniteError",
    "OutOfOrderError",
    "Server",
    "TooLargeError",
    "add_message",
    "compress",
    "compressors",
    "decompress",
    "inspect",
    "methods",
    "plan_exchange",
    "theory",
]


def __getattr__(name: str) -> object:
    """PyTorch and Flower are imported only when their modules are first used."""
    if name not in ("torch", "flower"):
        raise AttributeError(f"module 'econtrol' has no attribute {name!r}")
    return importlib.import_module(f"econtrol.{name}")
