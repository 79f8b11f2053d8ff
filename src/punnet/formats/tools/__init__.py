"""The label files of each outside tool."""
