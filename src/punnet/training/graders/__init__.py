"""The graders of occlusion and ripeness."""
