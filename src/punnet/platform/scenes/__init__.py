"""Generated greenhouse scenes whose labels are exact, for the demo and for tests."""

from punnet.platform.scenes.greenhouse import Scene, generate_scene

__all__ = ["Scene", "generate_scene"]
