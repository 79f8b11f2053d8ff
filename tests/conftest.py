import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from tests.needs import unavailable

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


# Fixtures that take seconds to set up, or that stand for tests which do.
_SLOW_FIXTURES = {"browser", "real_data", "trained_project"}
# Folders and files whose tests mostly run networks, servers or long jobs.
_SLOW_PATHS = (
    *("models", "training/detectors", "training/test_cycle.py", "training/test_ablations.py"),
    *("training/samples/test_tiling.py", "scoring/test_runtimes.py", "platform/demo"),
    *("training/fast", "platform/live", "platform/jobs", "annotate"),
    *("platform/test_scale.py", "platform/test_reserve.py", "platform/scores/test_runs.py"),
    *("platform/policies", "platform/upkeep"),
)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Leave out the slow tests.")


def pytest_ignore_collect(collection_path, config):
    slow = [Path(__file__).parent / path for path in _SLOW_PATHS]
    return (config.getoption("--quick") and collection_path in slow) or None


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        slow = [
            item
            for item in items
            if item.get_closest_marker("slow") or _SLOW_FIXTURES.intersection(item.fixturenames)
        ]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]


@pytest.fixture(scope="session")
def _shared_folder(tmp_path_factory, worker_id):
    """One folder for the whole run, however many processes share it."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session", autouse=True)
def _user_cache(_shared_folder):
    """Tests leave the user's own converted models alone, unless PUNNET_CACHE names a folder."""
    os.environ.setdefault("PUNNET_CACHE", str(_shared_folder / "user-cache"))


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("PUNNET_DATA", "../shared/data")).resolve()
    if not (folder / "tomato").is_dir():
        unavailable(f"no real data at {folder}; set PUNNET_DATA")
    return folder


@pytest.fixture(scope="session")
def _trained_folder(_shared_folder, tmp_path_factory):
    from tests.projects import train_small_project

    folder = _shared_folder / "trained-project"
    with FileLock(_shared_folder / "training.lock"):
        if not folder.exists():
            train_small_project(tmp_path_factory.mktemp("trained")).rename(folder)
    return folder


@pytest.fixture
def trained_project(_trained_folder, tmp_path):
    """A fresh copy of a project of generated scenes with a detector and both graders."""
    from punnet import Project

    with Project(shutil.copytree(_trained_folder, tmp_path / "trained")) as project:
        yield project
