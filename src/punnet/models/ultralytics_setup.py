"""Import this before Ultralytics. It changes this process only, never the user's own settings."""

import importlib
import os

import torch  # noqa: F401  (starts its threads before Ultralytics can limit them to one)
from PIL import Image


def _import_without_side_effects() -> None:
    # Offline stops usage events, crash reports and the connection probe, but not downloads.
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    threads_chosen, open_image = "OMP_NUM_THREADS" in os.environ, Image.open
    importlib.import_module("ultralytics")
    Image.open = open_image  # Its replacement turns a damaged photo into an ImportError.
    if not threads_chosen:
        os.environ.pop("OMP_NUM_THREADS", None)  # or child processes would inherit the limit


_import_without_side_effects()
