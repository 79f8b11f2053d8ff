import json
import shutil
from dataclasses import asdict

from punnet import Project
from punnet.core.edits import SetComplete
from punnet.db.changes import Changes, Cursor
from tests.projects import save, scene_project


def changed(project, changes):
    with project.space.db.read() as db:
        return changes.photos(db)


def test_a_saved_cursor_goes_on_in_its_own_database_only(tmp_path):
    scene_project(tmp_path, 3, boxed=False).close()
    backup = shutil.copytree(tmp_path / "project", tmp_path / "backup")
    project, changes = Project(tmp_path / "project"), Changes("revisions")
    save(project, "Ana", SetComplete(photo=1))
    assert (changed(project, changes), changed(project, changes)) == (None, set())
    saved = json.dumps(asdict(changes.cursor))

    def resumed(opened, source="revisions"):
        return changed(opened, Changes(source, cursor=Cursor(**json.loads(saved))))

    save(project, "Ana", SetComplete(photo=2))
    assert (resumed(project), resumed(project, "labels")) == ({2}, set())
    restored = Project(backup)
    assert resumed(restored) is None
    for photo in 3, 2:  # As many rows again, but not the same ones.
        save(restored, "Ana", SetComplete(photo=photo))
    assert resumed(restored) is None
