"""What to do when a test needs something that this machine lacks."""

import os

import pytest


def unavailable(why):
    """Skip, except in CI, where nothing may go untested."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)
