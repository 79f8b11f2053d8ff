import os

from punnet import Project
from punnet.platform.workspace import cache


def test_an_area_stays_within_its_size_by_dropping_its_oldest_files(tmp_path):
    area = cache.Area("small", max_bytes=1000)
    with Project.create(tmp_path / "project", "tomato") as project:
        folder = area.folder(project.space)
        for number in range(60):
            area.keep(project.space, f"{number}", bytes(40))
            os.utime(folder / f"{number}", (number, number))
            assert sum(file.stat().st_size for file in folder.iterdir()) <= 1000
        assert area.read(project.space, "0") is None
        assert area.read(project.space, "59") == area.read(project.space, "45") == bytes(40)
