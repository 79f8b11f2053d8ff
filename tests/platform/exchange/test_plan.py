"""An import asks where a guess could store a wrong label, and only there."""

import json
import shlex
from zipfile import ZipFile

import pytest
from PIL import Image
from typer.testing import CliRunner

from punnet import OpenQuestions, PunnetError
from punnet.cli.main import app
from punnet.formats.files.choices import Choices
from punnet.formats.files.source import Guidance
from punnet.formats.incoming import KnownPhoto
from punnet.formats.reading import read_source
from punnet.platform.exchange.meanings import Meanings
from punnet.platform.exchange.plan import make_plan
from punnet.platform.workspace.presets import preset_settings
from tests.platform.exchange.test_importing import coco, rows_in
from tests.projects import scene_project, write_scenes

QUESTIONS = preset_settings("tomato").questions
ROW, BOX = "0.5 0.5 0.2 0.4", (80, 30, 120, 70)


@pytest.fixture
def project(tmp_path):
    return scene_project(tmp_path, 0)


@pytest.fixture
def planned(tmp_path):
    """Writes files, with None for a photo, and gives the plan and each photo's boxes and grades."""

    def plan_of(files, class_map=None, known=(), model=False, skip=(), **answers):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                Image.new("RGB", (200, 100)).save(path, comment=name)
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                path.write_text(content if isinstance(content, str) else json.dumps(content))
        had = [KnownPhoto(at, name, tmp_path, 200, 100) for at, name in enumerate(known, 1)]
        guidance = Guidance(Choices(answers), skip, QUESTIONS, class_map or {})
        incoming = read_source(tmp_path, lambda: had, model_labelled=model, guidance=guidance)
        meanings = Meanings(QUESTIONS, "tomato", guidance.class_map)
        plan, photos = make_plan(incoming, meanings, guidance.choices, [])
        plan.problems = [one.cause for one in incoming.problems]
        return plan, {
            photo.name: [(one.xyxy, *meanings.grades(one).values()) for one in photo.fruit]
            for photo in photos
            if photo.fruit is not None
        }

    return plan_of


def asked(plan):
    return [shlex.split(one.flags[0])[1].rpartition("=")[0] for one in plan.questions]


def boxes(*photos, **more):
    """COCO for (photo, boxes) pairs."""
    return {
        "images": [{"id": at, "file_name": name} for at, (name, _) in enumerate(photos)],
        "annotations": [
            {"image_id": at, "bbox": box, **more}
            for at, (_, own) in enumerate(photos)
            for box in own
        ],
    }


@pytest.mark.parametrize(
    ("classes", "meant"),
    [
        ("ripe,unripe,flower", "ripe unripe ?"),
        ("ripe,rotten", "ripe ?"),
        ("tomato leaf", "?"),
        ("Blossoms", "?"),
        ("pomodoro", "none"),
        ("ripe,Tomatoes,fruit", "ripe none none"),
        ("ripe apple,apple", "ripe none"),
        ("tomato,apple", "none ?"),
        ("green,orange,red", "unripe ? ripe"),
        ("unripe orange,orange", "unripe none"),
        ("red tomato,orange tomato", "ripe ?"),
        ("A,B", "? ?"),
        ("ripestrawberry,unripetomato,0_green,2 ripe", "ripe unripe unripe ripe"),
        ("ripe ackee", "?"),
        ("Ripe-Banana,green_bell_peppers,RedDragonFruit", "ripe unripe ripe"),
        ("partially ripened,non-ripe kiwi,full ripe,overripe", "half unripe ripe ?"),
        ("ripe_salak,unripe_salak,green_mould,red_mould", "ripe unripe ? ?"),
    ],
)
def test_what_classes_mean(planned, classes, meant):
    names = classes.split(",")
    rows = "".join(f"{at} 0.{at + 1} 0.5 0.1 0.1\n" for at in range(len(names)))
    plan, _ = planned({"a.jpg": None, "a.txt": rows, "classes.txt": "\n".join(names)})
    assert [(one.means or "?").split(":")[-1] for one in plan.classes] == meant.split()


def test_a_class_that_the_list_lacks_is_asked_about_and_numbers_can_be_mapped(planned):
    files = {"a.jpg": None, "a.txt": f"0 {ROW}\n1 0.1 0.1 0.1 0.1", "classes.txt": "unripe"}
    (question,) = planned(files)[0].questions
    assert "classes.txt lacks it" in question.text and "0 is unripe" in question.text
    assert planned(files, {"0": "ripe", "1": "ignore"})[1] == {"a.jpg": [(BOX, "ripe")]}


def test_flags_give_levels_or_leave_shapes_out(project, tmp_path):
    flags = [{"occluded": True}, {}, {"occluded": 1, "occlusion": 1}, {"difficult": 1}]
    flags += [{"state": "late"}, {"occluded": True, "truncated": True}]
    coco(tmp_path / "in", *(("tomato", [99 * at, 9, 50, 50], one) for at, one in enumerate(flags)))
    told = {"occluded": "occlusion:2", "occluded=false": "occlusion:0", "difficult=1": "ignore"}
    told |= {"state=late": "ripe", "truncated": "occlusion:1"}
    report = project.import_(tmp_path / "in", class_map=told)
    (photo,) = project.labels().photos
    assert [sorted(one.grades.values()) for one in photo.fruit] == [
        ["2"],
        ["0"],
        ["1"],
        ["0", "ripe"],
        [],
    ]
    assert (photo.complete, report.plan.ignored) == (True, 1)
    assert ["two levels of occlusion" in one.cause for one in report.problems] == [True]


def test_an_attribute_that_calls_a_shape_a_leaf_is_asked_about(planned):
    labels = boxes(("a.jpg", [[1, 1, 9, 9]]), attributes={"type": "leaf", "behind": "leaf"})
    assert asked(planned({"a.jpg": None, "l.json": labels})[0]) == ["type=leaf"]


def test_any_column_or_tick_may_tell_flowers_from_fruit(planned):
    rows = "a.jpg,1,1,9,9,ripe,tomato,0\na.jpg,11,1,19,9,bud,leaf,0\na.jpg,21,1,29,9,,,1"
    plan, found = planned({"a.jpg": None, "l.csv": f"file,x1,y1,x2,y2,stage,tag,flower\n{rows}"})
    assert sorted(asked(plan)) == ["bud", "flower", "tag=leaf"]
    assert found["a.jpg"][0] == ((1, 1, 9, 9), "ripe")


def test_headings_may_put_y_first(planned):
    files = {"a.jpg": None, "l.csv": "image,tl_y,tl_x,br_y,br_x\na.jpg,30,80,70,120"}
    assert planned(files)[1] == {"a.jpg": [(BOX,)]}


def test_a_folder_of_green_leaves_holds_no_green_fruit(planned):
    files = dict.fromkeys(["leaf/green/a.jpg", "mango/green/b.jpg"])
    assert asked(planned(files, pictures="crops")[0]) == ["leaf green"]


def test_class_folders_of_a_crop_that_is_not_known(planned):
    plan, _ = planned(dict.fromkeys(["ripe_ackee/a.jpg", "unripe_ackee/b.jpg"]), pictures="crops")
    assert [one.means for one in plan.classes] == ["ripeness:ripe", "ripeness:unripe"]


@pytest.mark.parametrize(
    ("labels", "classes", "questions"),
    [
        ("gt/gt_a.txt", ["ripe"], []),
        ("a_Labels.txt", {"0": "ripe"}, []),
        ("a_1.txt", {"ripe": 0}, ["names"]),
        ("task_3_a.txt", ["ripe"], ["names"]),
    ],
)
def test_affixed_label_files_and_class_lists_in_json(planned, labels, classes, questions):
    files = {"a.jpg": None, labels: f"0 {ROW}", "classes.json": classes, "Thumbs.db": b"\xd0\0"}
    plan, found = planned(files)
    assert (found, asked(plan), plan.problems) == ({"a.jpg": [(BOX, "ripe")]}, questions, [])


def test_a_slanting_line_is_no_fruit(planned):
    rows = [f"0 {ROW}", "0 0.1 0.1 0.2 0.2 0.3 0.3"]
    plan, found = planned({"a.jpg": None, "a.txt": "\n".join(rows)})
    assert (found, plan.complete, len(plan.problems)) == ({"a.jpg": [(BOX,)]}, 1, 1)


@pytest.mark.parametrize(("name", "told"), [("stem", {}), ("cut here", {"cut here": "ignore"})])
def test_a_point_on_what_is_no_fruit_leaves_its_photo_complete(planned, name, told):
    box = {"label": "ripe", "shape_type": "rectangle", "points": [BOX[:2], BOX[2:]]}
    point = {"label": name, "shape_type": "point", "points": [[5, 5]]}
    files = {"a.jpg": None, "a.json": {"shapes": [box, point]}}
    assert planned(files, told)[0].complete == 1
    assert planned(files, {name: "none"})[0].complete == 0


@pytest.mark.parametrize("classes", ["id,name\n0,ripe", '"ripe"; 0'])
def test_a_word_after_a_box_and_a_table_of_classes(planned, classes):
    files = {"a.jpg": None, "a.txt": f"0 {ROW} hidden", "classes.csv": classes}
    found = planned(files, {"extra=hidden": "occlusion:2"})[1]
    assert found == {"a.jpg": [(BOX, "ripe", "2")]}


def test_grade_folders_around_boxed_photos_are_named(planned):
    plan, found = planned({"ripe/a.jpg": None, "ripe/a.txt": f"0 {ROW}"})
    assert found == {"ripe/a.jpg": [(BOX,)]} and "folders named for grades" in plan.problems[0]


def test_a_zip_is_read_as_a_folder_of_its_name(project, tmp_path):
    with ZipFile(tmp_path / "ripe.zip", "w") as archive, archive.open("a.png", "w") as file:
        Image.new("RGB", (64, 64), "red").save(file, "PNG")
    assert project.import_(tmp_path / "ripe.zip").classes == {"ripe": {"ripeness": "ripe"}}


def test_nothing_can_be_skipped_in_one_photo(tmp_path):
    Image.new("RGB", (200, 100)).save(tmp_path / "a.jpg")
    with pytest.raises(PunnetError, match="nothing in it to skip"):
        read_source(tmp_path / "a.jpg", guidance=Guidance(skip=["a.jpg"]))


def test_a_degenerate_or_repeated_shape_costs_only_itself(planned):
    rows = [f"0 {ROW}", "0 0.1 0.1 0.1 0", f"0 {ROW}", "0 0.1 0.1 0.2 0.1 0.3 0.1"]
    files = {"a.jpg": None, "a.txt": "\n".join(rows), "b.jpg": None, "b.txt": rows[1]}
    plan, found = planned(files)
    assert (found, plan.complete) == ({"a.jpg": [(BOX,)]}, 1)
    assert "line 3 (a.jpg): it repeats line 1" in plan.problems and len(plan.problems) == 4


def test_a_flat_box_gives_way_to_its_outline(planned):
    labels = boxes(("a.jpg", [[80, 30, 0, 40]]), segmentation=[[80, 30, 120, 30, 120, 70]])
    assert planned({"a.jpg": None, "l.json": labels})[1] == {"a.jpg": [(BOX,)]}


def test_two_classes_on_one_box_are_one_fruit(project, tmp_path):
    here, there = [10, 10, 50, 50], [200, 10, 50, 50]
    drawn = [("red", here), ("green", here), ("flower", there), ("red", there)]
    coco(tmp_path / "in", *((name, box, {}) for name, box in drawn))
    report = project.import_(tmp_path / "in", class_map={"flower": "ignore"})
    found = [one.grades for one in project.labels().photos[0].fruit]
    assert (found, report.differing) == ([{}, {"ripeness": "ripe"}], 1)


def test_only_labels_with_boxes_say_that_a_photo_is_empty(planned):
    files = dict.fromkeys(["a.jpg", "b.jpg", "c.jpg", "d.jpg"])
    files["test.json"] = boxes(("c.jpg", []), ("d.jpg", []))
    assert planned(files)[1] == {}
    files["train.json"] = boxes(("a.jpg", [[80, 30, 40, 40]]), ("b.jpg", []))
    plan, found = planned(files)
    assert (found, plan.questions) == ({"a.jpg": [(BOX,)], "b.jpg": []}, [])
    assert [("no box at all" in why, count) for why, count in plan.open.items()] == [(True, 2)]
    assert planned(files, boxless="empty")[0].complete == 4
    assert planned(files, labelled="open")[0].complete == 0
    assert planned(files, {"": "ignore"})[1] == {}


def test_photos_without_a_label_file_can_be_taken_as_empty(planned):
    files = dict.fromkeys(["a.jpg", "broken.jpg", "leaves.jpg"])
    files |= {"a.txt": f"0 {ROW}", "broken.xml": "<annotation>"}
    plan, _ = planned(files)
    assert (plan.complete, plan.open["they have no label file"], plan.questions) == (1, 1, [])
    assert planned(files, unlabelled="empty")[1] == {"a.jpg": [(BOX,)], "leaves.jpg": []}


def test_copies_of_the_labels_are_asked_about_only_if_their_boxes_differ(planned):
    files = {"l.json": boxes(*((f"{split}.jpg", [[81, 30, 40, 40]]) for split in ("train", "val")))}
    for split in ("train", "val"):
        files |= {f"images/{split}/{split}.jpg": None, f"labels/{split}/{split}.txt": f"0 {ROW}"}
    assert planned(files)[0].questions == []
    files |= {f"old/{split}/{split}.txt": "0 0.1 0.1 0.1 0.1" for split in ("train", "val")}
    (question,) = planned(files)[0].questions
    assert question.text.startswith("l.json, labels/*/*.txt, old/*/*.txt differ in their boxes")
    plan, found = planned(files, labels="labels/*/*.txt")
    assert (list(found.values()), plan.complete, plan.problems) == ([[(BOX,)]] * 2, 2, [])
    unused = [one.name for one in plan.files if not one.read_as]
    assert unused == ["l.json", "old/train/train.txt", "old/val/val.txt"]
    assert planned(files, skip=["old", "*.json"])[1] == found
    with pytest.raises(PunnetError, match="No file fits 'older'"):
        planned(files, skip=["older"])


def test_copies_that_each_bring_the_photo_are_asked_about_too(project, tmp_path):
    for name, left in (("new", 10), ("old", 300)):
        coco(tmp_path / "in" / name, ("red", [left, 10, 50, 50], {}))
    with pytest.raises(OpenQuestions, match="--choose labels=old/labels"):
        project.import_(tmp_path / "in")
    project.import_(tmp_path / "in", choices={"labels": "old/labels.json"})
    (photo,) = project.labels().photos
    assert ([one.xyxy[0] for one in photo.fruit], photo.complete) == ([300], True)


def test_two_sortings_into_folders_are_two_authors_and_an_annotators_is_none(project, tmp_path):
    for sorter, folders in (("a", ("ripe", "unripe")), ("b", ("ripe", "half"))):
        for seed, folder in enumerate(folders):
            write_scenes(tmp_path / sorter / folder, [seed], width=96, height=96)
    assert project.import_(tmp_path / "a", photos_only=True).fruit == 0
    assert project.import_(tmp_path / "a").new_grades == 2
    assert project.import_(tmp_path / "b").differing == 1


@pytest.mark.parametrize(
    "files",
    [
        {"pictures/a.jpg": None, "yolo/a.txt": f"0 {ROW}", "meta/class_names.txt": "ripe"},
        {"x/y/a.jpg": None, "z/a.jpg.txt": f"0 {ROW}", "x/obj.names": "1 green\n0 ripe"},
        {"a.png": None, "a.txt": "0 0,5 0,5 0,2 0,4", "classes.txt": "ripe, unripe"},
        {
            "val/a.jpg": None,
            "val/a.txt": f"0 {ROW}",
            "train/classes.txt": "ripe",
            "train/b.txt": "",
        },
        {
            "a.jpg": None,
            "a.txt": f"3 {ROW}",
            "notes.json": {"categories": [{"id": 3, "name": "red"}]},
        },
    ],
)
def test_labels_and_class_lists_lie_anywhere(planned, files):
    plan, found = planned(files)
    assert (list(found.values()), plan.questions, plan.problems) == ([[(BOX, "ripe")]], [], [])


def test_class_lists_that_differ_are_asked_about(planned):
    files = {"a.jpg": None, "labels/a.txt": f"0 {ROW}", "labels/classes.txt": "green"}
    files["data.yaml"] = "names: [red]"
    assert asked(planned(files)[0]) == ["classes"]
    assert planned(files, classes="data.yaml")[1] == {"a.jpg": [(BOX, "ripe")]}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_every_reader_decodes_alike(planned, encoding):
    corners = "<xmin>9</xmin><ymin>9</ymin><xmax>40</xmax><ymax>40</ymax>"
    drawn = f"<object><name>grün</name><bndbox>{corners}</bndbox></object>"
    texts = {"classes.txt": "mûre", "b.xml": f"<annotation>{drawn}</annotation>"}
    files = {name: text.encode(encoding) for name, text in texts.items()}
    plan, _ = planned(files | {"a.jpg": None, "b.jpg": None, "a.txt": f"0 {ROW}"})
    assert asked(plan) == ["mûre", "grün"]


@pytest.mark.parametrize(
    ("label", "photo", "questions"),
    [
        ("../media/upload/3/0a1b2c3d-row_2.jpg", "row (2).jpg", []),
        ("https://host/x/S%C3%BCd%201.jpg?key=1", "Süd 1.jpg", []),
        ("/data/local-files/?d=x%2Fa%20b.jpg", "x/a b.jpg", []),
        ("17__Sud.jpg", "Süd.jpg", []),
        ("row_k3XbQ9a.jpg", "row.jpg", []),
        ("row.jpg", "123e4567-e89b-12d3-a456-426614174000-row.jpg", []),
        ("row (1).jpg", "row.jpg", ["names"]),
        ("20260601-row.jpg", "row.jpg", ["names"]),
        ("row_jpg.rf.0a1b.jpg", "row.jpg", ["names"]),
        ("row_7.jpg", "row_007.jpg", ["names"]),
        ("row.png", "row.jpg", ["names"]),
    ],
)
def test_names_that_tools_changed(planned, label, photo, questions):
    files = {"l.json": boxes((label, [[80, 30, 40, 40]]))}
    for plan, found in (planned(files, known=[photo]), planned(files | {photo: None})):
        assert (found, asked(plan)) == ({photo: [(BOX,)]}, questions)
    assert bool(planned(files, names="other")[1]) != bool(questions)


def test_a_label_never_takes_a_photo_that_is_merely_named_alike(planned):
    files = dict.fromkeys(["2_a.jpg", "b_1.jpg", "c.jpg", "1_11.jpg", "0a1b2c3d-e.jpg"])
    labelled = ["1_a", "b_1", "b-1", "c_22", "11_1", "ffffffff-e"]
    plan, found = planned(files | {f"{stem}.txt": f"0 {ROW}" for stem in labelled})
    assert (list(found), plan.questions, len(plan.problems)) == (["b_1.jpg"], [], 5)


@pytest.mark.parametrize(
    ("row", "model", "questions", "answers"),
    [
        (f"{ROW} 0.91", True, [], {}),
        (f"{ROW} 0.91 4", True, [], {}),
        (f"{ROW} 3", False, [], {}),
        (f"{ROW} 0.5 0.3 2 0 0 0", False, [], {}),
        (f"{ROW} 0.5 0.3 0.5 0.7", False, ["rows"], {"rows": "keypoints"}),
        (f"0.95 {ROW}", True, ["extra"], {"extra": "score-first"}),
        ("0.5 0.5 0.2 0.4 -90", False, ["extra"], {"extra": "degrees"}),
        ("0.4 0.3 0.6 0.3 0.6 0.7 0.4 0.7", False, [], {}),
        ("0.4 0.3 0.6 0.3 0.6 0.7 0.5 0.7 0.4 0.6 0.88", True, [], {}),
    ],
)
def test_what_follows_a_yolo_box(planned, row, model, questions, answers):
    files = {"a.jpg": None, "a.txt": f"0 {row}"}
    assert asked(planned(files, model=model)[0]) == questions
    assert planned(files, model=model, **answers)[1] == {"a.jpg": [(BOX,)]}
    assert bool(planned(files, **answers)[1]) != model


def test_lists_of_bare_names_give_any_format_its_splits(project, tmp_path):
    (tmp_path / "in/sets").mkdir(parents=True)
    (tmp_path / "in/sets/test.txt").write_text("scene-000\n")
    project.import_(coco(tmp_path / "in", ("red", [10, 10, 50, 50], {})))
    assert project.status().splits == {"test": 1}


def test_nothing_is_stored_until_the_printed_flags_are_given(project, tmp_path):
    source = coco(tmp_path / "in", ("red", [9, 9, 50, 50], {}), ("old leaf", [99, 9, 50, 50], {}))
    write_scenes(source, [1], width=160, height=128)
    (source / "read me.md").touch()
    before = rows_in(project)
    with pytest.raises(OpenQuestions) as error:
        project.import_(source)
    assert (error.value.report.unclear, rows_in(project)) == (["old leaf"], before)
    command = ["import", str(project.folder), str(source)]
    shown = CliRunner().invoke(app, command)
    assert shown.exit_code == 1 and "--map 'old leaf=ignore'" in shown.stderr
    assert "--choose unlabelled=empty" in shown.stdout and "read me.md" in shown.stdout
    told = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    flags = shlex.split(told["plan"]["questions"][0]["flags"][0])
    with pytest.raises(PunnetError, match="Choose open or empty"):
        project.import_(source, class_map={"old leaf": "none"}, choices={"unlabelled": "yes"})
    assert (
        CliRunner().invoke(app, [*command, *flags, "--choose", "unlabelled=empty"]).exit_code == 0
    )
    assert (project.status().fruit, project.status().complete) == (1, 2)
