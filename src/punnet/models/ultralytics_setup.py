"""Import this before Ultralytics. It changes this process only, never the user's own settings."""

import os

# Offline stops usage events, crash reports and the connection probe. Named weights still download.
os.environ["YOLO_OFFLINE"] = "true"
os.environ["YOLO_AUTOINSTALL"] = "false"
os.environ["YOLO_VERBOSE"] = "false"

_threads_chosen = "OMP_NUM_THREADS" in os.environ

import torch  # noqa: E402, F401  (starts its threads before Ultralytics can limit them to one)
import ultralytics  # noqa: E402, F401

if not _threads_chosen:
    os.environ.pop("OMP_NUM_THREADS", None)  # or child processes would inherit the limit
