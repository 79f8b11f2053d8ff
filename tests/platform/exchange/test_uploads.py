import os
from zipfile import ZipFile

import pytest

from punnet.core.errors import PunnetError
from tests.projects import scene_project


@pytest.fixture
def transfers(tmp_path):
    return scene_project(tmp_path, 0).transfers


def send(transfers, token, name, data=b"x", owner="Ana"):
    with transfers.receiving(token, owner, name) as write:
        write(data)


def files_in(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def test_names_keep_their_folders_and_cannot_leave_the_upload(transfers, tmp_path):
    token = transfers.begin("Ana")
    before = files_in(tmp_path)
    outside = ["../a", "a/../../b", "..\\a", str(tmp_path / "a"), "C:a", "a/C:/b", "\\\\h\\s\\a"]
    for name in [*outside, "", ".", ".hidden", "a\0b", "a/" * 40 + "b", "n" * 300]:
        with pytest.raises(PunnetError):
            send(transfers, token, name)
    assert files_in(tmp_path) == before
    for name in ("row 1/é <b>.jpg", "row 2\\a.jpg"):
        send(transfers, token, name)
    with pytest.raises(PunnetError, match="Two files"):
        send(transfers, token, "row 2/a.jpg", b"other")
    folder = transfers.finish(token, "Ana")
    assert files_in(folder) == ["row 1/é <b>.jpg", "row 2/a.jpg"]
    assert (folder / "row 2/a.jpg").read_bytes() == b"x"


def test_only_its_owner_adds_to_an_upload_and_only_until_it_is_finished(transfers):
    token = transfers.begin("Ana")
    with pytest.raises(PunnetError, match="not open"):
        send(transfers, token, "a.jpg", owner="Bo")
    with pytest.raises(PunnetError, match="not open"):
        transfers.abandon(token, "Bo")
    with transfers.receiving(token, "Ana", "a.jpg"), pytest.raises(PunnetError, match="arriving"):
        transfers.finish(token, "Ana")
    transfers.finish(token, "Ana")
    with pytest.raises(PunnetError, match="not open"):
        send(transfers, token, "labels.json")


@pytest.mark.parametrize("limit", [{"max_files": 2}, {"max_bytes": 10}])
def test_an_upload_stops_at_its_limits(transfers, limit):
    vars(transfers).update(limit)
    token = transfers.begin("Ana")
    for name in "ab":
        send(transfers, token, name, b"12345")
    with pytest.raises(PunnetError, match="Send it in parts"):
        send(transfers, token, "c")
    assert files_in(transfers.root / token) == ["a", "b"]
    transfers.abandon(token, "Ana")
    assert list(transfers.root.iterdir()) == []


def test_zips_unpack_beside_a_folder_of_the_same_name(transfers):
    folder = transfers.new_folder()
    (folder / "day").mkdir()
    (folder / "day" / "a.jpg").touch()
    with ZipFile(folder / "day.ZIP", "w") as archive:
        archive.writestr("a.jpg", "")
    for _ in range(2):
        transfers.unzip(folder.name)
        assert files_in(folder) == ["day+/a.jpg", "day/a.jpg"]


def test_zips_share_the_limits_of_their_upload(transfers):
    folder, transfers.max_bytes = transfers.new_folder(), 15
    for name in "ab":
        with ZipFile(folder / f"{name}.zip", "w") as archive:
            archive.writestr("a.jpg", "0123456789")
    with pytest.raises(PunnetError, match="Send it in parts"):
        transfers.unzip(folder.name)
    assert files_in(folder) == ["a.zip", "b.zip"]


def test_old_transfers_are_cleared_away(transfers):
    old, recent = transfers.new_folder(), transfers.new_folder()
    os.utime(old, (0, 0))
    transfers.new_folder()
    assert (old.exists(), recent.exists()) == (False, True)
    with pytest.raises(PunnetError, match="Upload them again"):
        transfers.unzip(old.name)
