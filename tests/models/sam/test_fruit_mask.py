import numpy as np

from punnet.models.sam.fruit_mask import fruit_logits, to_bitmap
from punnet.models.sam.segmenter import (
    BACKGROUND,
    BOTTOM_RIGHT,
    FRUIT,
    TOP_LEFT,
    Candidates,
    Prompt,
)
from punnet.models.sam.windows import Window

SIDE = 64


def cells(*boxes):
    inside = np.zeros((SIDE, SIDE), bool)
    for x1, y1, x2, y2 in boxes:
        inside[y1:y2, x1:x2] = True
    return inside


def logits(inside):
    return np.where(inside, 8, -8).astype(np.float32)


def chosen(masks, marks, quality=None):
    """SAM's first output is empty here; `masks` are the rest."""
    qualities = np.float32([1, *(quality or [0.9] * len(masks))])
    candidates = Candidates(logits(np.array([cells(), *masks])), qualities)
    prompt = Prompt(np.float32([m[:2] for m in marks]) / SIDE, np.int64([m[2] for m in marks]))
    return fruit_logits(candidates, prompt) > 0


FRUIT_ALONE = cells((10, 10, 30, 30))
TRUSS = FRUIT_ALONE | cells((30, 28, 50, 48), (10, 40, 30, 60))
HIGHLIGHT = cells((18, 18, 22, 22))


def test_a_click_prefers_the_fruit_to_a_slightly_surer_truss():
    mask = chosen([HIGHLIGHT, TRUSS, FRUIT_ALONE], [(20, 20, FRUIT)], [0.4, 0.95, 0.9])
    assert (mask == FRUIT_ALONE).all()


def test_clicks_and_boxes_outweigh_sams_own_ranking():
    pair = cells((10, 10, 50, 30))
    options, quality = [pair, FRUIT_ALONE, HIGHLIGHT], [0.9, 0.6, 0.95]
    both = [(12, 12, FRUIT), (40, 20, FRUIT)]
    assert (chosen(options, both, quality) == pair).all()
    first_only = [(12, 12, FRUIT), (40, 20, BACKGROUND)]
    assert (chosen(options, first_only, quality) == FRUIT_ALONE).all()
    box = [(9, 9, TOP_LEFT), (31, 31, BOTTOM_RIGHT)]
    assert (chosen(options, box, quality) == FRUIT_ALONE).all()


def test_parts_across_a_stem_stay_while_specks_and_far_fruit_go():
    halves = cells((10, 10, 18, 30), (21, 10, 30, 30))
    found = halves | cells((32, 20, 34, 22), (44, 44, 64, 64))
    assert (chosen([found], [(12, 12, FRUIT)]) == halves).all()
    with_speck = chosen([found], [(12, 12, FRUIT), (33, 21, FRUIT)])
    assert (with_speck == halves | cells((32, 20, 34, 22))).all()


def test_a_pinhole_is_filled_unless_it_was_clicked_away():
    pierced = FRUIT_ALONE & ~HIGHLIGHT
    assert (chosen([pierced], [(12, 12, FRUIT)]) == FRUIT_ALONE).all()
    assert (chosen([pierced], [(12, 12, FRUIT), (20, 20, BACKGROUND)]) == pierced).all()
    ring = FRUIT_ALONE & ~cells((15, 15, 25, 25))
    assert (chosen([ring], [(12, 12, FRUIT)]) == ring).all()


def test_a_mask_lands_on_the_exact_pixels_of_its_window():
    window = Window(1000, 500, SIDE * 10, SIDE * 4)
    assert to_bitmap(logits(FRUIT_ALONE), window, None).xyxy == (1100, 540, 1300, 620)
    assert to_bitmap(logits(FRUIT_ALONE), window, (0, 550, 1203, 900)).xyxy == (
        1100,
        550,
        1203,
        620,
    )
    assert to_bitmap(logits(~cells()), window, None).runs == (0, 640 * 256)


def test_nothing_found_gives_no_mask():
    window = Window(0, 0, SIDE, SIDE)
    assert not chosen([cells()], [(SIDE, SIDE, FRUIT)]).any()
    assert to_bitmap(logits(cells()), window, None) is None
    assert to_bitmap(logits(FRUIT_ALONE), window, (40, 40, 50, 50)) is None
