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
    cv2.imwrite(tmp_path / "in/5.jpg", ground)
    project.import_(tmp_path / "in")
    assert groups(project) == [["5.jpg", "5.png"]]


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


def test_photos_of_the_first_format_are_rescanned_though_a_file_is_lost(project, tmp_path):
    leak(project, tmp_path)
    forget_looks(project)
    project.labels().photos[1].path.unlink()
    assert (project.duplicates.report().unscanned, groups(project)) == (3, [])
    assert (project.duplicates.rescan(), project.duplicates.rescan()) == (3, 0)
    assert (groups(project), project.status().leaked) == ([["copy.jpg", "scene-000.jpg"]], 1)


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


def test_melons_augmented_copies_are_found_without_their_names(project, real_data):
    paths = find_photos(real_data / "melon")
    intake = Intake(project.space)
    for start in range(0, len(paths), 50):
        stored = intake.store([(paths[i], f"{i}.jpg") for i in range(len(paths))[start:][:50]])
        with project.space.db.write() as db:
            intake.admit(db, stored, [None] * len(stored))
    frames = [{paths[int(n[:-4])].name.split(".rf.")[0][-8:-4] for n in g} for g in groups(project)]
    assert project.duplicates.report().grouped_photos == 61 * 3
    # The camera had hardly moved between the first two frames.
    assert [own for own in frames if len(own) > 1] == [{"0000", "0001"}]
    assert len(frames) == 60
