import numpy as np
import pytest
from PIL import Image, ImageDraw

from punnet.formats.incoming import KnownPhoto
from tests.formats.guided import causes, fruit_of, guided
from tests.formats.tools import Drawn, voc

LEFT, NEXT, RIGHT, FAR = (10, 10, 40, 40), (40, 10, 70, 40), (80, 10, 110, 40), (160, 65, 190, 95)
RED, GREEN, WHITE = (255, 0, 0), (0, 255, 0), (255, 255, 255)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "in"


@pytest.fixture
def save(root):
    """Writes a photo, or given patches a mask, of 200×100."""

    def write(name, *patches, mode="L", background=0):
        image = Image.fromarray(np.random.default_rng(0).integers(0, 255, (100, 200, 3), np.uint8))
        if patches:
            image = Image.new(mode, image.size, background)
            if mode == "P":
                image.putpalette([0, 0, 0, *RED, *GREEN, *[9] * 759])
            for (x1, y1, x2, y2), value in filter(None, patches):
                ImageDraw.Draw(image).rectangle((x1, y1, x2 - 1, y2 - 1), value)
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(root / name)
        return root / name

    return write


def plain_fruit(*boxes):
    return [(box, "fruit") for box in boxes]


@pytest.mark.parametrize(
    ("photo", "mask"),
    [
        ("images/a.png", "masks/a.png"),
        ("a.jpg", "a_mask.png"),
        ("a.jpg", "a.png"),
        ("a_json/img.png", "a_json/label.png"),
        ("rgb/img_7.jpg", "drawn/img_7.png"),
        ("image_07.jpg", "mask_07.tif"),
        ("images/a.png", "segmentations/a_L.png"),
        ("img/a.jpg", "ann/a.jpg.png"),
        ("images/train/a.jpg", "labels/train/a.png"),
        ("images/a.jpg", "masks/a.jpg"),
    ],
)
def test_masks_wherever_they_lie(root, save, photo, mask):
    save(photo), save(mask, (LEFT, 255), (FAR, 255))
    incoming = guided(root)
    (read,) = incoming.photos
    assert (read.name, read.complete, incoming.format, causes(incoming)) == (
        photo,
        True,
        "masks",
        [],
    )
    assert fruit_of(incoming) == plain_fruit(LEFT, FAR) and read.fruit[0].mask.array().all()


@pytest.mark.parametrize(
    ("mode", "background", "values"),
    [
        ("L", 0, (1, 2)),
        ("I;16", 0, (1001, 1002)),
        ("P", 0, (1, 2)),
        ("RGB", 0, (RED, GREEN)),
        ("RGB", WHITE, (RED, GREEN)),
        ("RGBA", 0, ((0, 0, 0, 255), (*RED, 255))),
    ],
)
def test_touching_fruit_with_values_of_their_own(root, save, mode, background, values):
    for name, patches in {"a": zip((LEFT, NEXT), values, strict=True), "empty": [None]}.items():
        (
            save(f"images/{name}.jpg"),
            save(f"masks/{name}.png", *patches, mode=mode, background=background),
        )
    incoming = guided(root)
    assert sorted(fruit_of(incoming)) == plain_fruit(LEFT, NEXT)
    assert [photo.complete for photo in incoming.photos] == [True, True]


@pytest.mark.parametrize(
    ("mode", "values", "legend", "names"),
    [
        ("RGB", (RED, GREEN), None, ("#ff0000", "#00ff00")),
        (
            "RGB",
            (RED, GREEN),
            ("labelmap.txt", "# a\nbackground:0,0,0::\nripe:255,0,0::\nleaf:0,255,0::"),
            None,
        ),
        ("P", (1, 2), ("class_dict.csv", "name,r,g,b\nripe,255,0,0\nleaf,0,255,0"), None),
        ("RGB", (RED, GREEN), ("label_colors.txt", "255 0 0 ripe\n0 255 0 leaf"), None),
        (
            "L",
            (1, 2),
            ("_classes.csv", "Pixel Value, Class\n0, background\n1, ripe\n2, leaf"),
            None,
        ),
        ("RGB", (RED, GREEN), ("classes.json", {"#ff0000": "ripe", "#00FF00": "leaf"}), None),
        ("P", (1, 2), ("class_names.txt", "_background_\nripe\nleaf"), None),
        (
            "L",
            (1, 2),
            ("obj_class_to_machine_color.json", {"ripe": [1] * 3, "leaf": [2] * 3}),
            None,
        ),
    ],
)
def test_values_as_classes(root, save, put, mode, values, legend, names):
    save("images/a.jpg")
    save("masks/a.png", (LEFT, values[0]), (FAR, values[0]), (NEXT, values[1]), mode=mode)
    if legend:
        put(f"in/{legend[0]}", legend[1])
    ripe, leaf = names or ("ripe", "leaf")
    incoming = guided(root)
    assert sorted(fruit_of(incoming)) == [(LEFT, ripe), (NEXT, leaf), (FAR, ripe)]
    assert causes(incoming) == []


def test_patches_that_may_be_one_fruit_or_two_are_asked_about(root, save):
    save("images/a.jpg"), save("masks/a.png", (LEFT, 1), (RIGHT, 1), (FAR, 2))
    asked = []
    guided(root, asked)
    assert [one.key for one in asked] == ["masks"]
    assert fruit_of(guided(root, masks="fruit")) == plain_fruit((10, 10, 110, 40), FAR)
    assert fruit_of(guided(root, masks="classes")) == [(LEFT, "1"), (RIGHT, "1"), (FAR, "2")]


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (("masks/a_0.png", "masks/a_1.png"), ("fruit", "fruit")),
        (("masks/a/0.png", "masks/a/1.png"), ("fruit", "fruit")),
        (("masks/a/ripe_1.png", "masks/a/unripe_1.png"), ("ripe", "unripe")),
        (("masks/a_ripe.png", "masks/a_unripe.png"), ("ripe", "unripe")),
        (("masks/ripe/a.png", "masks/unripe/a.png"), ("ripe", "unripe")),
    ],
)
def test_several_pictures_for_one_photo(root, save, names, classes):
    save("images/a.jpg"), save(names[0], (LEFT, 255)), save(names[1], (NEXT, 255))
    assert fruit_of(guided(root)) == list(zip((LEFT, NEXT), classes, strict=True))


@pytest.mark.parametrize("boxes", [[], [Drawn((9, 9, 41, 41), name="half")]])
def test_pascal_vocs_two_folders(root, save, put, boxes):
    edge = ((0, 60, 200, 64), 255)
    save("JPEGImages/a.jpg"), put("in/Annotations/a.xml", voc("a.jpg", (200, 100), boxes))
    save("SegmentationObject/a.png", (LEFT, 1), (NEXT, 2), edge, mode="P")
    save("SegmentationClass/a.png", (LEFT, 1), (NEXT, 1), edge, mode="P")
    put("in/labelmap.txt", "background:0,0,0::\nripe:255,0,0::")
    incoming = guided(root)
    (photo,) = incoming.photos
    assert [one.mask.xyxy for one in photo.fruit] == ([LEFT] if boxes else [LEFT, NEXT])
    assert {one.class_name for one in photo.fruit} == {"half" if boxes else "ripe"}
    assert len(incoming.problems) == len(boxes)


def test_a_smoothed_smaller_mask_with_a_speck(root, save):
    save("images/a.jpg")
    drawn = Image.new("L", (800, 400))
    ImageDraw.Draw(drawn).ellipse((80, 80, 319, 319), 255)
    ImageDraw.Draw(drawn).rectangle((400, 40, 415, 55), 255)
    drawn.resize((100, 50), Image.Resampling.BOX).save(save("masks/a.png"))
    incoming = guided(root)
    assert fruit_of(incoming) == plain_fruit((20, 20, 80, 80)) and "specks" in causes(incoming)[0]


def test_photos_stay_photos_and_masks_never_become_them(root, save):
    kept = ["day 1/a.png", "day 2/a.png", "labels/b.png", "segmentation/images/c.jpg"]
    for name in (*kept, "masks_human/c.png"):
        save(name)
    save("masks/lost.png", (LEFT, 255))
    incoming = guided(root)
    assert [photo.name for photo in incoming.photos] == kept
    assert sorted(one.source for one in incoming.problems) == [
        "masks/lost.png",
        "masks_human/*.png",
    ]


def test_namesakes_keep_to_their_splits_and_masks_alone_find_the_projects_photos(root, save):
    for split, box in (("train", LEFT), ("val", FAR)):
        save(f"{split}/images/a.jpg"), save(f"{split}/masks/a.png", (box, 1))
    assert fruit_of(guided(root)) == plain_fruit(LEFT, FAR)
    known = [KnownPhoto(3, "a.jpg", root / "val/images/a.jpg", 200, 100)]
    (photo,) = guided(root / "val/masks", known=known).photos
    assert (photo.known_id, photo.fruit[0].xyxy) == (3, FAR)


def test_touching_fruit_in_a_black_and_white_mask_are_parted_at_the_neck(root, save):
    save("images/a.jpg")
    drawn = Image.new("1", (200, 100))
    for box in ((10, 20, 69, 79), (66, 30, 105, 69), (130, 10, 169, 89)):
        ImageDraw.Draw(drawn).ellipse(box, 1)
    drawn.save(save("masks/a.png"))
    incoming = guided(root)
    boxes = sorted(box for box, _ in fruit_of(incoming))
    expected = [(10, 20, 70, 80), (66, 30, 106, 70), (130, 10, 170, 90)]
    assert np.allclose(boxes, expected, atol=2) and "parted" in causes(incoming)[0]
    assert len(fruit_of(guided(root, touching="whole"))) == 2


def test_a_list_that_lacks_some_values_is_not_the_masks(root, save, put):
    save("images/a.jpg"), save("masks/a.png", (LEFT, 1), (NEXT, 2))
    put("in/labels.txt", "0 ripe\n1 unripe")
    assert fruit_of(guided(root)) == plain_fruit(LEFT, NEXT)


@pytest.mark.parametrize("ground", [0, (40, 90, 40)])
def test_a_drawing_saved_twice_is_not_its_own_mask(root, save, ground):
    for name in ("a.jpg", "a.png"):
        save(name, (LEFT, RED), mode="RGB", background=ground)
    assert [photo.fruit for photo in guided(root).photos] == [None, None]


@pytest.mark.parametrize("place", ["{}_masks/a.png", "Masks-{}/a.png", "{}/masks/a.png"])
def test_a_folder_of_masks_may_be_named_for_their_class(root, save, place):
    save("images/a.jpg")
    save(place.format("leaf"), (LEFT, 255)), save(place.format("ripe"), (FAR, 255))
    assert sorted(fruit_of(guided(root))) == [(LEFT, "leaf"), (FAR, "ripe")]


@pytest.mark.parametrize("mask", ["plant/ground_truth/a.png", "plant/rgb/a_bw.png"])
def test_depth_maps_and_masks_of_any_name_are_no_photos(root, save, mask):
    save("plant/rgb/a.png"), save("plant/depth/a.png"), save(mask, (LEFT, 255))
    incoming = guided(root)
    assert [photo.name for photo in incoming.photos] == ["plant/rgb/a.png"]
    assert fruit_of(incoming) in (plain_fruit(LEFT), [(LEFT, "bw")])
    assert causes(incoming) == ["depth maps are no photos, and are left out (1)"]


def test_a_patch_that_may_be_several_fruit_leaves_its_photo_open(root, save):
    save("images/a.jpg")
    with Image.open(path := save("masks/a.png", None)) as mask:
        for x, y in ((60, 35), (85, 35), (72, 57)):
            ImageDraw.Draw(mask).circle((x, y), 30, 255)
        mask.save(path)
    incoming = guided(root)
    assert not incoming.photos[0].complete and "several fruit" in causes(incoming)[0]
    assert guided(root, joined="complete").photos[0].complete
