from punnet.core.edits import AddFruit, Grade, SetComplete
from punnet.platform.photos.gallery import PhotoCard, PhotoFilter
from tests.projects import save, scene_project, write_scenes


def test_filters_pages_and_counts(tmp_path):
    project = scene_project(tmp_path, 3, boxed=False)
    for split, seed in (("val", 10), (None, 11)):
        write_scenes(tmp_path / str(seed) / "100%_é", [seed], width=160, height=128)
        project.import_(tmp_path / str(seed), split=split)
    boxes = [
        ("a", 1, "confirmed"),
        ("b", 2, "confirmed"),
        ("c", 2, "confirmed"),
        ("d", 3, "rejected"),
    ]
    save(
        project,
        "Ana",
        *(AddFruit(fruit=key, photo=p, xyxy=(0, 0, 9, 9), state=state) for key, p, state in boxes),
        *(Grade(fruit=key, attribute="occlusion", level="0") for key in "abc"),
        *(Grade(fruit=key, attribute="ripeness", level="ripe") for key in "ab"),
        Grade(fruit="c", attribute="call", level="skip"),
        SetComplete(photo=1),
    )

    def ids(**wanted):
        return [card.id for card in project.gallery.page(PhotoFilter(**wanted)).photos]

    assert ids() == [1, 2, 3, 4, 5]
    assert (ids(name="SCENE-00"), ids(name="%"), ids(name="_é/")) == ([1, 2, 3], [4, 5], [4, 5])
    assert (ids(split="val"), ids(split="pool")) == ([4], [5])
    assert (ids(complete=True), ids(complete=False, split="train")) == ([1], [2, 3])
    assert ids(ungraded=True) == [2]
    assert (ids(attribute="ripeness", level="ripe"), ids(attribute="call")) == ([1, 2], [2])
    assert ids(attribute="ripeness", level="unripe") == ids(attribute="colour") == []
    boxes = project.gallery.boxes([1, 2, 3], PhotoFilter(attribute="call", level="skip"), "Bo")
    drawn = {photo: (len(own.matching), len(own.others)) for photo, own in boxes.items()}
    assert drawn == {1: (0, 1), 2: (1, 1)}
    page = project.gallery.page(PhotoFilter(), offset=1, limit=1)
    assert page.total == 5
    assert page.photos == [PhotoCard(2, "scene-001.jpg", "train", False, False, 2, 1)]
    unlabelled = sorted(project.gallery.unlabelled().values())
    assert unlabelled == ["100%_é/scene-011.jpg", "scene-001.jpg", "scene-002.jpg"]
    save(project, "Ana", Grade(fruit="c", attribute="ripeness", level="cant-tell"))
    assert (ids(ungraded=True), ids(name="_É/")) == ([], [4, 5])
