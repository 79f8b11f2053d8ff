import json
import shutil
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image
from sqlalchemy import func, select

from benchmarks.durability_import import write_source
from punnet import Project, PunnetError
from punnet.core.edits import AddFruit, Grade, SetBox, SetComplete, SetState
from punnet.core.masks import Bitmap, Polygons
from punnet.core.progress import quietly
from punnet.db.tables import batches, metadata, photos
from punnet.platform.exchange.exporting import export_labels
from punnet.platform.upkeep.reverts import Target
from tests.projects import save, scene_project, write_scenes


@pytest.fixture
def project(tmp_path):
    return scene_project(tmp_path, 0)


def coco(folder, *fruit, seed=0):
    """One photo with a (class, xywh, attributes) for each fruit."""
    (name,) = write_scenes(folder, [seed])
    classes = list(dict.fromkeys(one[0] for one in fruit))
    annotations = [
        {"id": i, "image_id": 1, "category_id": classes.index(c), "bbox": box, "attributes": extra}
        for i, (c, box, extra) in enumerate(fruit)
    ]
    document = {
        "images": [{"id": 1, "file_name": name, "width": 640, "height": 480}],
        "categories": [{"id": i, "name": name} for i, name in enumerate(classes)],
        "annotations": annotations,
    }
    (folder / "labels.json").write_text(json.dumps(document))
    return folder


def added(report):
    return report.new_photos, report.new_fruit, report.new_grades


def test_tomato_comes_in_whole_and_once_and_survives_export(project, real_data, tmp_path):
    report = project.import_(real_data / "tomato")
    assert (report.photos, report.fruit, report.ungraded["occlusion"]) == (382, 2493, 237)
    assert report.classes["half_ripened"] == {"ripeness": "half"}
    status = project.status()
    assert status.splits == {"train": 262, "val": 40, "test": 80}
    assert (status.complete, status.leaked, status.ungraded["occlusion"]) == (382, 0, 237)
    snapshot = project.snapshots.freeze()
    assert project.export(tmp_path / "out", "yolo") == []
    for source in (real_data / "tomato", tmp_path / "out"):
        assert added(project.import_(source)) == (0, 0, 0)
    assert project.snapshots.freeze() == snapshot


def test_a_bad_file_is_named_and_the_rest_waits_unlabelled_in_the_pool(project, tmp_path):
    write_scenes(tmp_path / "in", range(3))
    whole = (tmp_path / "in/scene-001.jpg").read_bytes()
    (tmp_path / "in/scene-001.jpg").write_bytes(whole[: len(whole) // 2])
    report = project.import_(shutil.make_archive(tmp_path / "photos", "zip", tmp_path / "in"))
    assert [(p.source, "truncated" in p.cause) for p in report.problems] == [
        ("scene-001.jpg", True)
    ]
    assert (project.status().splits, project.status().complete) == ({"pool": 2}, 0)
    stored = project.labels().photos[0].path
    assert stored.read_bytes() == (tmp_path / "in/scene-000.jpg").read_bytes()


def test_importing_again_keeps_what_people_changed(project, tmp_path):
    fruit = [("green", [10, 10, 50, 50], {"occlusion": 0}), ("green", [200, 10, 50, 50], {})]
    project.import_(coco(tmp_path / "in", *fruit))
    first, second = project.photo(1).fruit
    seen = first.grades["occlusion"].seen
    save(
        project,
        "A",
        SetBox(fruit=first.id, value=(300, 300, 350, 350), parent=first.box_parent),
        Grade(fruit=first.id, attribute="occlusion", level="2", seen=seen),
        SetState(fruit=second.id, value="deleted"),
        SetComplete(photo=1, value=False),
    )
    edited = project.photo(1)
    assert added(project.import_(tmp_path / "in")) == (0, 0, 0)
    assert project.photo(1) == edited


def test_a_corrected_file_updates_and_a_second_opinion_disputes(project, tmp_path):
    project.import_(coco(tmp_path / "in", ("green", [10, 10, 50, 50], {})), author="A")
    project.import_(coco(tmp_path / "in", ("red", [12, 10, 50, 50], {})), author="A")
    (fruit,) = project.photo(1).fruit
    assert (fruit.xyxy, fruit.grades["ripeness"].level) == ((12, 10, 62, 60), "ripe")
    project.import_(coco(tmp_path / "in", ("green", [12, 10, 50, 50], {})), author="B")
    assert project.photo(1).fruit[0].grades["ripeness"].disputed


def test_classes_that_map_to_nothing_need_a_map(project, tmp_path):
    coco(tmp_path / "in", ("stage1", [10, 10, 50, 50], {}), ("stage2", [200, 10, 50, 50], {}))
    with pytest.raises(PunnetError, match=r"(?s)--map stage1=.*--map stage2="):
        project.import_(tmp_path / "in")
    with pytest.raises(PunnetError, match="no class 'stag1'"):
        project.import_(tmp_path / "in", class_map={"stag1": "ripe"})
    assert project.status().photos == 0
    project.import_(tmp_path / "in", class_map={"stage1": "ripe", "stage2": "none"})
    assert [one.grades for one in project.labels().photos[0].fruit] == [{"ripeness": "ripe"}, {}]


def test_an_attribute_added_to_the_settings_needs_no_code(tmp_path):
    levels = '[{ id = "none", name = "Healthy" }, { id = "rot", name = "Rotting" }]'
    project = scene_project(tmp_path, 0, settings=f"[attributes.disease]\nlevels = {levels}")
    project.import_(coco(tmp_path / "in", ("tomato", [10, 10, 50, 50], {"Disease": "rotting"})))
    assert project.decide()["disease"].tolist() == ["rot"]
    toml = project.folder / "punnet.toml"
    toml.write_bytes(toml.read_bytes().replace(b'"rot"', b'"mould"'))
    with pytest.raises(PunnetError, match="level 'rot'"):
        Project(project.folder).decide()


def test_a_held_out_copy_of_a_training_photo_is_leaked_and_stays_put(project, tmp_path):
    write_scenes(tmp_path / "a", [0])
    Image.open(tmp_path / "a/scene-000.jpg").save(tmp_path / "copy.png")
    project.import_(tmp_path / "a", split="test")
    assert project.import_(tmp_path / "copy.png", split="train").leaked_photos == 1
    assert "stays there" in project.import_(tmp_path / "a", split="train").problems[0].cause
    frozen = project.snapshots.load(project.snapshots.freeze())
    assert [(photo.name, photo.split) for photo in frozen.photos] == [("copy.png", "train")]


def test_a_burst_is_one_scene_but_a_camera_that_never_pauses_is_not(project, tmp_path):
    for seed, name in enumerate(write_scenes(tmp_path / "in", range(4))):
        exif = Image.Exif()
        taken = datetime(2026, 6, 1) + timedelta(seconds=2 * seed)
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %T}"
        Image.open(tmp_path / "in" / name).copy().save(tmp_path / "in" / name, exif=exif)
    project.import_(tmp_path / "in")
    assert [photo.group for photo in project.labels().photos] == ["1", "1", "3", "3"]


def test_an_import_moves_only_its_own_authors_boxes_and_a_models(project, tmp_path):
    def left_edge_after(x, **who):
        report = project.import_(coco(tmp_path / f"{x}", ("red", [x, 10, 50, 50], {})), **who)
        return project.photo(1).fruit[0].xyxy[0], len(report.problems)

    assert left_edge_after(10, model_labelled=True) == (10, 0)
    assert left_edge_after(12, author="A") == (12, 0)
    assert left_edge_after(14, author="B") == (12, 1)
    assert left_edge_after(16, model_labelled=True) == (12, 1)


def test_a_box_that_a_corrected_file_dropped_stays_and_is_reported(project, tmp_path):
    fruit = [("red", [10, 10, 50, 50], {}), ("red", [200, 10, 50, 50], {})]
    project.import_(coco(tmp_path / "in", *fruit), author="B")
    (problem,) = project.import_(coco(tmp_path / "in", fruit[0]), author="B").problems
    assert (problem.cause.startswith("1 fruit"), project.status().fruit) == (True, 2)
    save(project, "A", SetState(fruit=2, value="deleted"))
    assert project.import_(tmp_path / "in", author="B").problems == []


def test_labels_alone_land_on_photos_that_the_project_has(project, tmp_path):
    coco(tmp_path / "in", ("red", [10, 10, 50, 50], {}))
    (tmp_path / "apart").mkdir()
    shutil.copy(tmp_path / "in/labels.json", tmp_path / "apart")
    with pytest.raises(PunnetError, match="Found no photos"):
        project.import_(tmp_path / "apart")
    project.import_(tmp_path / "in/scene-000.jpg")
    assert added(project.import_(tmp_path / "apart", split="val")) == (0, 1, 1)
    assert project.status().splits == {"val": 1}


def rows_in(project):
    with project.space.db.read() as db:
        return {
            t.name: db.scalar(select(func.count()).select_from(t)) for t in metadata.sorted_tables
        }


def test_a_dry_run_counts_what_the_import_adds_and_stores_nothing(project, tmp_path):
    coco(tmp_path / "in", ("stage1", [10, 10, 50, 50], {}), ("stage2", [200, 10, 50, 50], {}))
    before, mapping = rows_in(project), {"stage1": "ripe", "stage2": "none"}
    assert project.import_(tmp_path / "in", dry_run=True).unclear == ["stage1", "stage2"]
    dry = project.import_(tmp_path / "in", class_map=mapping, dry_run=True)
    assert (rows_in(project), list(project.folder.rglob("*.jpg"))) == (before, [])
    real = project.import_(tmp_path / "in", class_map=mapping)
    assert replace(dry, dry_run=False, batch=real.batch) == real
    assert added(real) == (1, 2, 1)
    assert added(project.import_(tmp_path / "in", class_map=mapping, dry_run=True)) == (0, 0, 0)


@pytest.mark.parametrize("photos_too", [True, False])
def test_a_heic_that_left_as_a_jpeg_returns_to_itself(project, tmp_path, photos_too):
    (name,) = write_scenes(tmp_path / "in", [0], width=160, height=128)
    pillow_heif.from_pillow(Image.open(tmp_path / "in" / name)).save(tmp_path / "a.HEIC")
    project.import_(tmp_path / "a.HEIC", split="train")
    save(project, "Ana", AddFruit(fruit="a", photo=1, xyxy=(9, 9, 40, 40)), SetComplete(photo=1))
    project.export(tmp_path / "out", "coco")
    if not photos_too:
        shutil.rmtree(tmp_path / "out/images")
    report = project.import_(tmp_path / "out")
    assert (report.photos, report.fruit, added(report)) == (1, 1, (0, 0, 0))


def test_a_backup_or_a_projects_own_folders_are_not_taken_for_photos(project, tmp_path):
    project.import_(coco(tmp_path / "in", ("red", [10, 10, 50, 50], {})))
    with pytest.raises(PunnetError, match="restore the backup as a new project"):
        project.import_(project.upkeep.backup().out)
    assert project.import_(tmp_path).photos == 1


def test_a_split_too_large_for_one_coco_file_comes_back_whole(project, tmp_path, monkeypatch):
    project.import_(write_source(tmp_path / "in", 3, boxes=4), split="train")
    monkeypatch.setattr("punnet.formats.tools.coco_export.FILE_BYTES", 100)
    assert [one.source for one in project.export(tmp_path / "out", "coco")] == ["train-2.json"]
    other = scene_project(tmp_path / "other", 0)
    assert added(other.import_(tmp_path / "out"))[:2] == (3, 12)
    assert other.status().splits == {"train": 3}


def test_a_renamed_namesake_never_takes_another_photos_name(project, tmp_path):
    for seed, name in enumerate(("in/a/x.jpg", "in/b/x.jpg", "in/x-2.jpg")):
        (scene,) = write_scenes((tmp_path / name).parent, [seed], width=160, height=128)
        (tmp_path / name).with_name(scene).rename(tmp_path / name)
    (tmp_path / "in/walk.MTS").touch()
    assert [one.source for one in project.import_(tmp_path / "in").problems] == ["walk.MTS"]
    project.export(tmp_path / "out", "coco")
    (exported,) = (tmp_path / "out").rglob("x-2.jpg")
    assert exported.read_bytes() == (tmp_path / "in/x-2.jpg").read_bytes()


def test_an_export_names_its_leaks_and_counts_removed_photos(project, tmp_path):
    (name,) = write_scenes(tmp_path / "in/train", [0])
    write_scenes(tmp_path / "in/test", [1])
    Image.open(tmp_path / "in/train" / name).save(tmp_path / "in/test/copy.png")
    project.import_(tmp_path / "in")
    project.gallery.remove([2], "Ana")
    report = export_labels(project.space, tmp_path / "out", "yolo", quietly)
    assert report.left_behind == {"removed photos": 1}
    assert [one.cause[:17] for one in report.problems] == ["1 photos of val a"]


def test_an_export_that_returns_adds_only_what_was_changed(project, tmp_path):
    fruit = [("red", [x, 10, 50, 50], {"occlusion": 0}) for x in (10, 200)]
    project.import_(coco(tmp_path / "in", *fruit), author="Ana")
    project.export(tmp_path / "out", "coco")
    (file,) = (tmp_path / "out").glob("*.json")
    file.write_text(file.read_text().replace('"occlusion": "0"', '"occlusion": "1"', 1))
    report = project.import_(tmp_path / "out", author="Bo")
    assert (added(report), report.problems[0].cause[:20]) == ((0, 0, 1), "3 grades only repeat")
    assert [one.grades["occlusion"].disputed for one in project.photo(1).fruit] == [True, False]
    assert [one.fruit for one in project.agreement.report().questions.values()] == [0, 0, 0]


def test_two_imports_together_keep_to_the_limit_of_fruit(project, tmp_path, monkeypatch):
    monkeypatch.setattr("punnet.platform.exchange.merge.MAX_FRUIT_PER_PHOTO", 2)
    for x in (10, 200, 400):
        report = project.import_(coco(tmp_path / "in", ("red", [x, 10, 50, 50], {})))
    assert (report.left_out, project.status().fruit) == (1, 2)


def test_a_stopped_import_leaves_whole_photos_and_goes_on_under_its_batch(project, tmp_path):
    def stop(progress):
        if progress.stage == "Importing":
            raise KeyboardInterrupt

    source = write_source(tmp_path / "east row", 6, boxes=300)
    with pytest.raises(KeyboardInterrupt):
        project.import_(source, on_progress=stop)
    assert [len(photo.fruit) for photo in project.labels().photos] == [300, 300]
    report = project.import_(source)
    straight = scene_project(tmp_path / "straight", 0)
    straight.import_(source)
    assert rows_in(project) == rows_in(straight)
    ours, theirs = (
        [(p.split, p.fruit) for p in one.labels().photos] for one in (project, straight)
    )
    assert ours == theirs
    with project.space.db.read() as db:
        assert db.execute(select(*batches.c["id", "note"])).all() == [(report.batch, "east row")]
        assert set(db.scalars(select(photos.c.import_batch))) == {report.batch}


def test_a_reverted_import_can_be_made_again_with_another_mapping(project, tmp_path):
    coco(tmp_path / "in", ("stage1", [10, 10, 50, 50], {}))
    wrong = project.import_(tmp_path / "in", class_map={"stage1": "unripe"})
    project.reverts.revert(Target(batch=wrong.batch), "A")
    assert added(project.import_(tmp_path / "in", class_map={"stage1": "ripe"})) == (1, 1, 1)
    (photo,) = project.labels().photos
    assert (photo.complete, [one.grades for one in photo.fruit]) == (True, [{"ripeness": "ripe"}])
    assert project.upkeep.check().problems == []


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet"])
def test_a_table_export_comes_back_whole(project, tmp_path, format):
    speckled = Bitmap.from_array(np.random.default_rng(0).random((200, 200)) < 0.5, 5, 5)
    write_scenes(tmp_path / "in", range(3))
    (tmp_path / "in/scene-000.jpg").rename(tmp_path / "in/=é;@1.jpg")
    project.import_(tmp_path / "in", split="val")
    save(
        project,
        "A",
        AddFruit(fruit="a", photo=1, xyxy=(5, 5, 205.125, 205), mask=speckled),
        AddFruit(
            fruit="b", photo=1, xyxy=(1.125, 2, 9, 9), mask=Polygons(polygons=[(2, 2, 9, 2, 9, 9)])
        ),
        Grade(fruit="a", attribute="occlusion", level="0"),
        Grade(fruit="a", attribute="call", level="skip"),
        SetComplete(photo=2),
    )
    assert project.export(tmp_path / "out", format) == []
    other = scene_project(tmp_path / "other", 0)
    assert other.import_(tmp_path / "out").problems == []

    def labels(of):
        return {p.hash: (p.path.name, p.split, p.complete, p.fruit) for p in of.labels().photos}

    assert labels(other) == labels(project)
    assert added(project.import_(tmp_path / "out")) == (0, 0, 0)


def test_a_table_beside_photos_is_a_dataset_and_a_bad_row_keeps_its_photo_open(project, tmp_path):
    write_scenes(tmp_path / "in", range(2))
    table = tmp_path / "in/boxes.csv"
    header = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
    rows = "scene-000.jpg,320,240,red,5,5,30,30\nscene-001.jpg,640,480,green,5,5,30,30\n"
    table.write_text(f"{header}{rows}scene-001.jpg,640,480,green,5,x,30,30\n")
    report = project.import_(table)
    assert (added(report), report.left_out) == ((2, 2, 2), 1)
    first, second = project.labels().photos
    assert (first.fruit[0].xyxy, first.complete, second.complete) == ((10, 10, 60, 60), True, False)
    table.write_text(f"{header}{rows}scene-001.jpg,640,480,green,50,5,80,30\n")
    assert added(project.import_(table)) == (0, 1, 1)
