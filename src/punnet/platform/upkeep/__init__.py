"""Backups, checks, levels and reverts."""

from punnet.platform.upkeep.backups import Upkeep, restore
from punnet.platform.upkeep.reverts import Target

__all__ = ["Target", "Upkeep", "restore"]
