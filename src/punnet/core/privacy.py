"""Keeps the libraries Punnet uses from reporting home."""

import os


def switch_off_telemetry() -> None:
    """Set, for this process and its children, the switches that libraries read on import."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # NNCF reports through the same package.
