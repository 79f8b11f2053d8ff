"""The opened folder, its settings and its cache."""

from punnet.platform.workspace.folder import (
    DATABASE_FILE,
    SETTINGS_FILE,
    Workspace,
    create_workspace,
)

__all__ = ["DATABASE_FILE", "SETTINGS_FILE", "Workspace", "create_workspace"]
