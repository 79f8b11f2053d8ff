"""Videos and folders of overlapping frames, from the files to the table."""

import shutil

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import update

from punnet.core.edits import AddFruit, Grade, SetState
from punnet.core.errors import PunnetError
from punnet.db.tables import photos
from punnet.platform.scores.stream import ScoredWalk
from punnet.platform.scores.summary import Search
from punnet.platform.scores.walks.finding import find_walks
from tests.judged_project import draw_photos
from tests.projects import save
from tests.videos import walk_along, write_video

THERE_AND_BACK = [*range(0, 321, 40), *range(300, 100, -40)]


def write_frames(folder, frames):
    folder.mkdir(parents=True)
    for number, pixels in enumerate(frames):
        Image.fromarray(pixels).save(folder / f"frame{number}.jpg", quality=92)
    return {folder / f"frame{n}.jpg": f"{folder.name}/frame{n}.jpg" for n in range(len(frames))}


@pytest.mark.slow
def test_only_a_moving_cameras_overlapping_photos_are_taken_for_a_walk(tmp_path):
    folders = {
        "walk": [0, 40, 80, 80, 120, 160, 200, 240, 280, 320, 360, 400],
        "unrelated": [0, 320, 640],
        "fixed camera": [0, 0, 0, 0],
        "tiles": [0, 260, 520],
        "two": [0, 40],
    }
    names = {}
    for name, places in folders.items():
        names |= write_frames(tmp_path / name, walk_along(range(3), places)[0])
    blocks = np.random.default_rng(0).integers(60, 100, (6, 16, 16, 3), np.uint8)
    names |= write_frames(tmp_path / "crates", blocks.repeat(8, axis=1).repeat(8, axis=2))
    cells = draw_photos(tmp_path / "cells", [("partly", "leaf", "missed", "missed")] * 6, 1)
    names |= {path: path.name for path in cells.iterdir()}
    alone, (walk,) = find_walks(dict(sorted(names.items())), None)
    assert list(walk.frames.values()) == [f"walk/frame{number}.jpg" for number in range(12)]
    assert len(alone) == 24
    assert [len(find_walks(names, said)[1]) for said in (False, True)] == [0, 7]


def test_a_video_has_a_row_for_each_fruit_which_review_and_rescoring_keep(
    trained_project, tmp_path
):
    project, (frames, fruit) = trained_project, walk_along((0, 1), THERE_AND_BACK)
    project.change_settings({"review.detection_below": 1, "review.audit_share": 0})
    (tmp_path / "north").mkdir()
    video = write_video(tmp_path / "north/row 3.mp4", frames, 4, codec="h264")
    first = project.score(video.parent)
    table = first.table
    assert len(table) == first.fruit == pytest.approx(len(fruit), abs=2)
    assert first.walks == [ScoredWalk("row 3.mp4", True, table.time.nunique())]
    assert set(table.photo) == {"row 3.mp4"} and table.views.max() >= 8
    assert sorted(table.track) == list(range(1, len(table) + 1))
    assert set(table.time * 4) <= set(range(len(frames)))
    assert project.scores.counts().folder.tolist() == ["row 3.mp4"]
    # Only the fruit that a frame counts are asked about, so none is asked about twice.
    queued = table.dropna(subset="fruit_id")
    assert len(queued) == first.queued >= 2

    rejected, graded = map(int, queued.fruit_id[:2])
    level = "half" if queued.ripeness.iloc[1] != "half" else "ripe"
    rulings = (
        SetState(fruit=rejected, value="rejected"),
        Grade(fruit=graded, attribute="ripeness", level=level),
    )
    save(project, "reviewer", *rulings, ruling=True)
    ruled = project.scores.table()
    assert ruled[ruled.fruit_id == rejected].reasons.item() == "not-a-fruit"
    assert ruled[ruled.fruit_id == graded].ripeness.item() == level
    moved = video.rename(tmp_path / "row 3.mp4")
    again, anew = project.score(moved), project.score(moved, rescore=True)
    assert (again.skipped, anew.skipped, anew.fruit) == (first.photos, 0, first.fruit - 1)
    assert again.table.equals(ruled) and anew.table.equals(ruled)
    (frame,) = project.scores.browse(anew.run, None, Search(), 0, 1)
    before = project.scores.playback(anew.run, None, 0).marks
    with project.space.db.write() as db:
        db.execute(update(photos).where(photos.c.id == frame.id), {"split": "val"})
    after, at = project.scores.playback(anew.run, None, 0).marks, before.seconds.index(frame.second)
    assert before.boxes[at] and after.boxes == [*before.boxes[:at], [], *before.boxes[at + 1 :]]
    shutil.rmtree(project.folder / "cache/videos")
    with pytest.raises(PunnetError, match="Score the video again"):
        project.scores.playback(anew.run, None, 0)


def test_what_people_say_in_any_frame_counts_once(trained_project, tmp_path):
    project, (frames, _) = trained_project, walk_along((0, 1), THERE_AND_BACK[:4])
    write_frames(tmp_path / "row", frames)
    run = project.score(tmp_path / "row", walk=True)
    project.checks.begin()
    listed = project.scores.browse(run.run, None, Search(), 0, 4)
    # A fruit that the detector missed, at one place of the row, is boxed in two frames.
    for photo, x in ((one, 200 - 40 * one.position) for one in listed[:2]):
        save(project, "Ana", AddFruit(fruit=f"m{x}", photo=photo.id, xyxy=(x, 2, x + 14, 16)))
    assert project.scores.summary().total["fruit"] == run.fruit + 1

    photo, box = next((one, box) for one in listed[2:] for box in one.elsewhere if 0 < box[0] < 200)
    box = tuple(np.clip(box, 0, (320, 256) * 2).tolist())
    said = Grade(fruit="lesser", attribute="call", level="skip")
    save(project, "Ana", AddFruit(fruit="lesser", photo=photo.id, xyxy=box), said)
    total = project.scores.summary().total
    assert (total["fruit"], total["called-skip"]) == (run.fruit + 1, 1)


def test_a_folder_of_frames_counts_as_its_video_and_bad_files_are_named(trained_project, tmp_path):
    frames, fruit = walk_along((0, 1), THERE_AND_BACK[:9])
    write_frames(tmp_path / "all/row", frames)
    (tmp_path / "all/row/frame99.jpg").write_bytes(b"junk")
    cut = write_video(tmp_path / "all/cut.mkv", frames[:1] * 2 + frames[-1:] * 2, 1, codec="h264")
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 3 // 4])
    (tmp_path / "all/empty.mp4").write_bytes(b"")
    Image.fromarray(frames[0]).save(tmp_path / "all/live.jpg")
    shutil.copy(cut, tmp_path / "all/live.MOV")
    result = trained_project.score(tmp_path / "all")
    assert [(one.name, one.video) for one in result.walks] == [("cut.mkv", True), ("row", False)]
    named = {one.source for one in result.problems}
    assert named == {"row/frame99.jpg", "The rest of cut.mkv", "empty.mp4", "live.MOV"}
    counts = trained_project.scores.counts().set_index("folder", drop=False).fillna("")
    assert counts.photos["row"] == 9 and counts.fruit["row"] == pytest.approx(len(fruit), abs=2)
    assert result.table.time.notna().sum() == counts.fruit["cut.mkv"] > 0
