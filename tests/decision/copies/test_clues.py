import pytest

from punnet.decision.copies.clues import name_clue


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("IMGP9329_0.jpg", "images/imgp9329_12.JPG", True),
        ("a_jpg.rf.05ae39.jpg", "train/a_jpg.rf.5aace3.jpg", True),
        ("IMGP9329_0_jpg.rf.05ae39.jpg", "IMGP9329_1.jpg", True),
        ("walk_mp4-0001_jpg.rf.05ae39.jpg", "walk_mp4-0077_jpg.rf.5aace3.jpg", True),
        ("row3_frame_0001.png", "row3_frame_0900.png", True),
        ("row3_frame_0001.png", "row4_frame_0001.png", False),
        ("frame_0001.png", "frame_0002.png", False),
        ("IMGP9329_0.jpg", "IMGP9330_0.jpg", False),
        ("IMG_0983.jpg", "IMG_0984.jpg", False),
        ("20260322_145033.jpg", "20260322_145109.jpg", False),
        ("tomato_1.jpg", "tomato_2.jpg", False),
    ],
)
def test_names_that_point_to_one_scene(first, second, same):
    assert (name_clue(first) is not None and name_clue(first) == name_clue(second)) == same
