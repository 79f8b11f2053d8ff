"""The quick detector: a small head on frozen DINOv2."""
