import json
import shutil

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageEnhance
from sqlalchemy import delete, update
from typer.testing import CliRunner

from punnet.cli.main import app
from punnet.core.errors import PunnetError
from punnet.core.images import decode, find_photos
from punnet.db.tables import looks, photos, scene_clues
from punnet.platform.demo.greenhouse import generate_scene
from punnet.platform.photos.intake import Intake
from tests.projects import scene_project, write_scenes
from tests.videos import write_video

VARIANTS = {
    "small": lambda image: image.resize((200, 200)),
    "flipped": lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "turned": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "tilted": lambda image: image.rotate(12),
    "cropped": lambda image: image.crop((40, 20, image.width - 50, image.height - 50)),
    "dark": lambda image: ImageEnhance.Brightness(image.convert("L")).enhance(0.6),
}


@pytest.fixture
def project(tmp_path):
    with scene_project(tmp_path, 0) as project:
        yield project


def groups(project):
    return [
        sorted(one.name for one in group.photos) for group in project.duplicates.report().groups
    ]


def leak(project, folder):
    """Photos 1 and 2 are in train. 3 is a flipped copy of 1 in test."""
    write_scenes(folder / "a", [0, 1])
    VARIANTS["flipped"](Image.open(folder / "a/scene-000.jpg")).save(folder / "copy.jpg")
    project.import_(folder / "a", split="train")
    return project.import_(folder / "copy.jpg", split="test")


def test_variants_follow_their_original_into_its_split(project, tmp_path):
    write_scenes(tmp_path / "a", range(3))
    (tmp_path / "b").mkdir()
    for name, vary in VARIANTS.items():
        vary(Image.open(tmp_path / "a/scene-001.jpg")).save(tmp_path / f"b/{name}.jpg", quality=50)
    pillow_heif.from_pillow(Image.open(tmp_path / "b/small.jpg")).save(tmp_path / "b/phone.HEIC")
    shutil.copy(tmp_path / "a/scene-002.jpg", tmp_path / "b/again.jpg")
    project.import_(tmp_path / "a", split="val")
    project.import_(tmp_path / "b")
    assert groups(project) == [
        sorted(["scene-001.jpg", "phone.HEIC", *(f"{n}.jpg" for n in VARIANTS)])
    ]
    report = project.duplicates.report()
    assert (report.groups[0].splits, report.leaked_photos, report.exact_copies) == (
        {"val": 8},
        0,
        1,
    )
    phone = next(one for one in report.groups[0].photos if one.name == "phone.HEIC")
    assert decode(project.pictures.region(phone.id, 100)).shape == (100, 100, 3)


def test_round_fruit_on_a_plain_ground_are_not_copies(project, tmp_path):
    (tmp_path / "in").mkdir()
    for index in range(6):
        ground = np.full((240, 240, 3), 235, np.uint8)
        cv2.circle(ground, (100 + 8 * index, 120), 40 + 5 * index, (30, 30, 200), -1)
        cv2.imwrite(tmp_path / f"in/{index}.png", ground)
    cv2.imwrite(tmp_path / "in/again.jpg", ground)
    project.import_(tmp_path / "in")
    assert groups(project) == [["5.png", "again.jpg"]]


def test_separating_a_photo_brings_it_back_into_the_figures_for_good(project, tmp_path):
    assert leak(project, tmp_path).leaked_photos == 1
    for wrong in ([1, 3], [2, 3], []):
        with pytest.raises(PunnetError, match="group"):
            project.duplicates.separate(wrong)
    command = ["duplicates", str(project.folder)]
    assert "copy.jpg" in CliRunner().invoke(app, command).stdout
    answer = CliRunner().invoke(app, [*command, "--separate", "1", "--json"])
    assert json.loads(answer.stdout)["groups"] == []
    project.import_(tmp_path / "copy.jpg", split="test")
    frozen = project.snapshots.load(project.snapshots.freeze())
    assert [photo.split for photo in frozen.photos] == ["train", "train", "test"]


def forget_looks(project):
    """Leaves the photos as the first format did."""
    with project.space.db.write() as db:
        db.execute(delete(looks))
        db.execute(delete(scene_clues))
        db.execute(update(photos).values(scene=photos.c.id, leaked=False))


def test_photos_of_the_first_format_are_grouped_though_a_file_is_lost(project, tmp_path):
    leak(project, tmp_path)
    forget_looks(project)
    project.labels().photos[1].path.unlink()
    assert (groups(project), project.status().leaked) == ([["copy.jpg", "scene-000.jpg"]], 1)


def write_tiles(folder, places):
    """Tiles of one generated scene, by file name. Each shares a quarter with the next place."""
    folder.mkdir()
    row = Image.fromarray(generate_scene(77, width=960, height=240).pixels)
    for name, place in places.items():
        row.crop((180 * place, 0, 180 * place + 240, 240)).save(folder / name, quality=90)
    return folder


def test_tiles_are_joined_across_imports_by_what_they_show_and_not_by_name(project, tmp_path):
    project.import_(write_tiles(tmp_path / "a", {"IMG_0101_1.jpg": 0, "x.jpg": 1}), split="train")
    project.import_(write_tiles(tmp_path / "b", {"k.jpg": 3}), split="val")
    write_scenes(tmp_path / "c", range(3))
    names = ("IMG_0101_2.jpg", "walk_mp4-0001.jpg", "walk_mp4-0002.jpg")
    for path, name in zip(sorted((tmp_path / "c").iterdir()), names, strict=True):
        path.rename(path.with_name(name))
    project.import_(tmp_path / "c")
    assert (groups(project), project.status().leaked) == ([["IMG_0101_1.jpg", "x.jpg"]], 0)
    project.import_(write_tiles(tmp_path / "d", {"between.jpg": 2}))
    (group,) = project.duplicates.report().groups
    assert (group.splits, group.leaked) == ({"train": 3, "val": 1}, 1)
    assert {one.joined_by for one in group.photos} == {None, "overlap"}


def test_an_older_project_is_regrouped_and_keeps_its_splits_and_partings(project, tmp_path):
    leak(project, tmp_path)
    project.duplicates.separate([3])
    project.import_(write_tiles(tmp_path / "b", {"t_0.jpg": 0}), split="train")
    project.import_(write_tiles(tmp_path / "c", {"u_0.jpg": 1}), split="val")
    write_scenes(tmp_path / "d", [5])
    project.import_(tmp_path / "d", split="val")
    with project.space.db.write() as db:  # Names had tied 6 to 2, and nothing 5 to 4.
        db.execute(update(looks).values(rules=1, landmarks=None))
        db.execute(update(photos).values(scene=photos.c.id, leaked=False))
        db.execute(update(photos).where(photos.c.id == 6).values(scene=2, leaked=True))
    with project.duplicates.regrouping():
        frozen = project.snapshots.load(project.snapshots.freeze())
    assert groups(project) == [["t_0.jpg", "u_0.jpg"]]
    assert {photo.name for photo in frozen.split("val") + frozen.split("test")} == {
        "scene-005.jpg",
        "copy.jpg",
    }
    splits = [photo.split for photo in project.labels().photos]
    assert splits == ["train", "train", "test", "train", "val", "val"]


def test_a_videos_frames_are_one_scene_and_a_rerun_adds_nothing(project, tmp_path):
    def admit(folder, seeds):
        (tmp_path / folder).mkdir(exist_ok=True)
        frames = [generate_scene(seed, width=160, height=128).pixels for seed in seeds]
        intake = Intake(project.space)
        stored = intake.store_video(write_video(tmp_path / folder / "a.mp4", frames, 1), "a.mp4")
        with project.space.db.write() as db:
            return [one.new for one in intake.admit(db, stored, [None] * len(stored))]

    assert admit("one", range(3)) + admit("two", range(3, 5)) == [True] * 5
    assert admit("one", range(3)) == [False] * 3
    assert [group.size for group in project.duplicates.report().groups] == [3, 2]
    forget_looks(project)
    assert [group.size for group in project.duplicates.report().groups] == [3, 2]


@pytest.mark.slow
def test_melons_frames_and_their_copies_are_found_without_their_names(project, real_data):
    paths = [path for path in find_photos(real_data / "melon") if "mp4-001" in path.name]
    paths += find_photos(real_data / "tomato")[:20]
    intake = Intake(project.space)
    stored = intake.inspect([(path, f"{path.stat().st_size}.jpg") for path in paths])
    stored.sort(key=lambda one: one.hash)
    with project.space.db.write() as db:
        intake.admit(db, stored, [None] * len(stored))
    assert [group.size for group in project.duplicates.report().groups] == [len(paths) - 20]
