"""No network disk is mounted here, so the system's list of mounts is a stand-in."""

from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import psutil
import pytest

from punnet import Project, PunnetError
from punnet.core.edits import Grade
from punnet.db import disks
from tests.projects import save, scene_project


def mount(monkeypatch, kinds):
    listed = [SimpleNamespace(mountpoint=str(at), fstype=kind) for at, kind in kinds.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: listed if all else [])


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("/farm/p", "nfs4"),
        ("/farmhouse/p", None),
        ("/farm/usb/p", None),
        ("/media/a b/p", "sshfs"),
        ("/media/ntfs/p", None),
    ],
)
def test_the_nearest_mount_decides(monkeypatch, path, kind):
    kinds = {"/": "ext4", "/farm": "nfs4", "/farm/usb": "exfat"}
    mount(monkeypatch, kinds | {"/media/a b": "fuse.sshfs", "/media/ntfs": "fuseblk"})
    assert disks.network_disk(Path(path)) == kind


@pytest.mark.parametrize(("resolved", "shared"), [(r"\\nas\farm\p", True), (r"C:\p", False)])
def test_on_windows_a_share_is_a_network_disk(monkeypatch, resolved, shared):
    monkeypatch.setattr(disks, "sys", SimpleNamespace(platform="win32"))
    path = SimpleNamespace(resolve=lambda: PureWindowsPath(resolved))
    assert bool(disks.network_disk(path)) == shared


def test_a_project_on_a_network_disk_is_read_and_never_written(tmp_path, monkeypatch):
    share = tmp_path / "share #1?"
    scene_project(share, 1).close()
    (tmp_path / "link").symlink_to(share)
    before = {path: path.read_bytes() for path in share.rglob("punnet.*")}
    mount(monkeypatch, {share: "cifs"})
    with Project(tmp_path / "link" / "project") as project:
        assert project.status().photos == 1
        with pytest.raises(PunnetError, match=r"network disk \(cifs\).*own disk"):
            save(project, "Ana", Grade(fruit=1, attribute="occlusion", level="1"))
    assert {path: path.read_bytes() for path in share.rglob("punnet.*")} == before
    with pytest.raises(PunnetError, match="network disk"):
        Project.create(share / "new", "tomato")
    assert list(share.glob("new/*")) == []


def test_a_project_that_its_own_computer_has_open_is_not_read_half(tmp_path, monkeypatch):
    with scene_project(tmp_path, 1) as in_use:
        mount(monkeypatch, {tmp_path: "nfs"})
        with pytest.raises(PunnetError, match="network disk"):
            Project(in_use.folder)
