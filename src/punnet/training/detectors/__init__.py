"""The detectors: YOLO, the quick one and DEIM-CMFNet."""
