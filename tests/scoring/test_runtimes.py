"""One pipeline on other runtimes: an exported bundle, batched torch, and a Ray cluster."""

import json
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import asdict

import numpy as np
import pytest
import torch

from punnet import Project, PunnetError
from punnet.core.errors import Problem
from punnet.core.images import decode
from punnet.core.settings import Detection
from punnet.models.torch_runtime import BatchedNetwork
from punnet.scoring.bundle import Bundle, decide_fruit
from punnet.scoring.cluster import ClusterScorer
from punnet.scoring.runtime import openvino_runtime
from punnet.scoring.scorer import Scorer
from tests.exact_models import cell_detector, colour_grader
from tests.projects import scene_project, write_scenes
from tests.scoring.test_scorer import COLOURS, RED, painted

# It has the bundle's own runtime, and of Punnet's libraries only those that the runtime asks for.
ROBOT = """
import json, re, runpy, sys, tomllib
from dataclasses import asdict
from importlib.metadata import packages_distributions, requires
from pathlib import Path
folder, *photos = sys.argv[1:]
asked = tomllib.loads(Path(folder, "pyproject.toml").read_text())["project"]["dependencies"]
names = lambda lines: {re.match(r"[\\w-]+", one)[0] for one in lines}
absent = names(requires("punnet")) - names(asked)
for module, (owner, *_) in packages_distributions().items():
    if owner.lower().replace("_", "-") in absent:
        sys.modules[module] = None
sys.modules["punnet"] = None
assert sys.modules["torch"] is sys.modules["sqlalchemy"] is sys.modules["openvino"] is None
sys.path.insert(0, str(Path(folder, "runtime-source")))
from punnet_runtime import Bundle
print(json.dumps([asdict(one) for fruit in Bundle(folder).score_all(photos) for one in fruit]))
sys.argv = sys.argv[1:3]
runpy.run_path(str(Path(folder, "example.py")))
"""


def test_a_bundle_decides_as_the_project_does(trained_project, tmp_path):
    project, policy = trained_project, "efficiency-first"
    names = write_scenes(tmp_path / "new", range(60, 63), width=320, height=256)
    photos = [tmp_path / "new" / name for name in names]
    folders = project.models.current_folders()
    with project.space.db.read() as db:
        gate = project.space.gate(db, policy)

    ids = project.export_models(tmp_path / "bundle", policy)
    command = [sys.executable, "-c", ROBOT, tmp_path / "bundle", *photos]
    alone, *example = subprocess.check_output(command, text=True).splitlines()
    bundle = Bundle(tmp_path / "bundle", channels="bgr")
    frames = [decode(photo)[..., ::-1] for photo in photos]
    beside = [asdict(one) for fruit in bundle.score_all(frames) for one in fruit]
    # It goes on to a project and back to a bundle, as an older one must that holds no weights.
    shutil.copytree(tmp_path / "bundle", tmp_path / "old", ignore=shutil.ignore_patterns("*.pt"))
    Project.create(tmp_path / "abroad", "plum", from_=tmp_path / "old").export_models(
        tmp_path / "again", policy
    )
    assert Bundle(tmp_path / "again").score(photos[0])[0].xyxy == beside[0]["xyxy"]

    scorer = Scorer(folders, project.settings.detection, runtime=openvino_runtime(exact=True))
    expected = [one for photo in scorer.score(photos) for one in decide_fruit(photo, gate)]
    assert len(expected) > 5
    assert ids == {name: model.id for name, model in project.models.current().items()}
    for fruit in json.loads(alone), beside:
        pairs = zip(fruit, expected, strict=True)
        # Rounding may tip a fruit that the barely trained grader can't place.
        assert sum(tuple(one["reasons"]) != right.reasons for one, right in pairs) <= 1
        np.testing.assert_allclose([f["xyxy"] for f in fruit], [f.xyxy for f in expected], atol=0.1)
    assert f"{photos[0]}: {len(bundle.score(photos[0]))} fruit" in example
    assert (tmp_path / "bundle/occlusion/weights.pt").is_file()

    strange = bundle.score(decode(photos[0]))  # in the wrong order
    assert (bundle.score(frames[0]).unfamiliar, strange.unfamiliar) == (False, True)
    for frame in None, frames[0] / 255, frames[0][..., 0], frames[0].transpose(2, 0, 1):
        with pytest.raises(PunnetError, match="uint8 array of height"):
            bundle.score(frame)
    with pytest.raises(PunnetError, match="already exists"):
        project.export_models(tmp_path / "bundle")
    with pytest.raises(PunnetError, match="not a JPEG"):
        Bundle(tmp_path / "bundle", "onnxruntime").score(b"no picture")


def test_calls_that_wait_for_the_device_share_a_batch_and_get_their_own_rows():
    sizes, release, answers = [], threading.Event(), {}

    class Brightness(torch.nn.Module):
        def forward(self, pixels):
            sizes.append(len(pixels))
            release.wait()
            return pixels.float().mean((1, 2, 3))

    network = BatchedNetwork(Brightness(), "cpu")

    def call(shade, side):
        answers[shade] = network(np.full((2, side, side, 3), shade, np.uint8)).tolist()

    calls = [threading.Thread(target=call, args=pair) for pair in enumerate((4, 4, 4, 4, 8))]
    calls[0].start()
    while not sizes:
        time.sleep(0.01)
    for thread in calls[1:]:
        thread.start()
    while len(network._waiting) < 4:
        time.sleep(0.01)
    release.set()
    for thread in calls:
        thread.join()

    assert sorted(sizes) == [2, 2, 6]
    assert answers == {shade: [shade, shade] for shade in range(5)}


@pytest.fixture
def two_nodes(monkeypatch, tmp_path):
    # Without this file, a Ray head asks cloud metadata addresses where it is running.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}", encoding="utf-8")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps Ray on the loopback
    import ray
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    small = {"num_cpus": 1, "object_store_memory": 100_000_000, "node_ip_address": "127.0.0.1"}
    cluster.add_node(include_dashboard=False, **small)
    yield cluster, cluster.add_node(**small)
    ray.shutdown()
    cluster.shutdown()


def test_a_cluster_that_loses_a_node_scores_every_photo_as_one_machine_does(two_nodes, tmp_path):
    import psutil

    cluster, second = two_nodes
    folders = {
        "detector": cell_detector(tmp_path / "detector"),
        "colour": colour_grader(tmp_path / "colour", "colour", COLOURS),
    }
    paths = [tmp_path / f"{number}.png" for number in range(32)]
    for number, path in enumerate(paths[1:], 1):  # The first is missing.
        x, y = 32 * (number % 4), 32 * (number // 4 % 4)
        painted((128, 128), [((x, y, x + 32, y + 32), RED)]).save(path)

    def said(scored):
        return scored if isinstance(scored, Problem) else (scored.xyxy.tolist(), scored.odds())

    results = ClusterScorer(folders, Detection(), cluster.address).score(paths)
    before = [said(next(results)) for _ in range(12)]
    raylet = psutil.Process(second.all_processes["raylet"][0].process.pid)
    maps = (one.path for worker in raylet.children(recursive=True) for one in worker.memory_maps())
    assert any("openvino" in path for path in maps), "the second node has been scoring"
    cluster.remove_node(second, allow_graceful=False)

    alone = [said(scored) for scored in Scorer(folders, Detection()).score(paths)]
    assert before + [said(scored) for scored in results] == alone
    assert isinstance(alone[0], Problem)
    assert all(len(xyxy) == 1 for xyxy, _ in alone[1:])

    project = scene_project(tmp_path, 0)
    project.models.add(folders["detector"], None, None, "promoted", "")
    table = project.score(paths[1:4], ray=cluster.address).table
    assert table[["x1", "y1", "x2", "y2"]].to_numpy().tolist() == [x for [x], _ in alone[1:4]]
