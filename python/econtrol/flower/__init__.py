"""Compression both ways for Flower: a mod for the ClientApp, and a wrapper for the strategy."""

from econtrol.flower._mod import CompressionMod, compression_mod
from econtrol.flower._strategy import Compressed

__all__ = ["Compressed", "CompressionMod", "compression_mod"]
