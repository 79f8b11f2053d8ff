"""Label fruit photos and turn the labels into field decisions."""

import os

import lazy_loader

from punnet.core.privacy import switch_off_telemetry

# The names in __init__.pyi load on first use, so that scoring never pays for the database layer.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

switch_off_telemetry()
# torch reads this on import. An operation that Apple GPUs lack then runs on the CPU.
os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")
