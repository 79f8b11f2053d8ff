import json
from importlib.metadata import version

import pytest

from tests.cli.test_commands import punnet  # noqa: F401
from tests.db.test_disks import mount


def states(out):
    return {one["topic"]: one["state"] for one in json.loads(out)["findings"]}


def test_the_version_is_the_installed_one(punnet):  # noqa: F811
    assert punnet("--version")[:2] == (0, f"punnet {version('punnet')}\n")


@pytest.mark.slow
def test_a_sound_installation_exports_and_scores(punnet):  # noqa: F811
    code, out, _ = punnet("doctor", "--json")
    assert code == 0
    assert [states(out)[topic] for topic in ("versions", "self-test")] == ["ok", "ok"]


@pytest.mark.slow
def test_every_fault_is_named_and_fails_the_command(punnet, monkeypatch, tmp_path):  # noqa: F811
    punnet("init", "p", "--crop", "tomato")
    mount(monkeypatch, {tmp_path: "nfs"})
    monkeypatch.delattr("torch.export.export")
    monkeypatch.setattr("punnet.platform.doctor.requires", lambda _: ["numpy<1"])
    code, out, _ = punnet("doctor", "p", "--json")
    assert code == 1
    found = [states(out)[topic] for topic in ("versions", "disk", "self-test")]
    assert found == ["warning", "fault", "fault"]
