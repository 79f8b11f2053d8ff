import stat
import struct
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile, ZipInfo

import pytest

from punnet.core.errors import PunnetError
from punnet.formats.files import archive
from punnet.formats.files.archive import unpack


def zipped(tmp_path, *names, compression=ZIP_DEFLATED):
    path = tmp_path / "in.zip"
    with ZipFile(path, "w", compression) as file:
        for name in names:
            file.writestr(name, b"fruit" * 20)
    return path


def refused(path, cause):
    with pytest.raises(PunnetError, match=cause):
        unpack(path, path.parent / "out")
    assert list(path.parent.iterdir()) == [path]


def test_unpacks_all_but_litter(tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    unpack(zipped(tmp_path, "./Süd/a.jpg", "win\\b.jpg", "__MACOSX/c.jpg", ".DS_Store"), out)
    files = {str(path.relative_to(out)) for path in out.rglob("*")}
    assert files == {"Süd", "Süd/a.jpg", "win", "win/b.jpg"}
    assert (out / "win/b.jpg").read_bytes() == b"fruit" * 20


@pytest.mark.parametrize("name", ["../a.jpg", "x/../../a.jpg", "..\\a.jpg", "C:\\a.jpg"])
def test_no_entry_leaves_the_folder(tmp_path, name):
    refused(zipped(tmp_path, "ok.jpg", name), "leads outside")


def test_absolute_paths(tmp_path):
    refused(zipped(tmp_path, str(tmp_path / "a.jpg")), "leads outside")


def test_links(tmp_path):
    link = ZipInfo("a.jpg")
    link.external_attr = stat.S_IFLNK << 16
    refused(zipped(tmp_path, link), "link")


def test_one_name_twice(tmp_path):
    refused(zipped(tmp_path, "x/a.jpg", "x\\a.jpg"), "twice")


def test_unbounded_compression(tmp_path):
    refused(zipped(tmp_path, "a.jpg", compression=ZIP_BZIP2), "Deflate")


def test_entry_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_ENTRIES", 2)
    refused(zipped(tmp_path, *"abc"), "3 entries")


@pytest.mark.parametrize(("declared", "cause"), [(4 * 10**9, "limit of 20 GB"), (10, "CRC")])
def test_declared_sizes_are_limited_and_held_to(tmp_path, declared, cause):
    path = zipped(tmp_path, *"abcdef")
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", 100), struct.pack("<I", declared)))
    refused(path, cause)


def test_a_cut_download(tmp_path):
    path = zipped(tmp_path, "a.jpg")
    path.write_bytes(path.read_bytes()[:40])
    refused(path, "can't be unpacked")
