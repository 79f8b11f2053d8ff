"""Finds and boxes fruit from a few examples, with no training: DINOv2 says where, SAM outlines."""
