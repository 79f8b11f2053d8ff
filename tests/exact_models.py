"""Hand-built model folders whose answers can be worked out on paper."""

import numpy as np
import openvino as ov
import openvino.opset13 as ops

from punnet.core.scored import CARD_FILE, DETECTOR, ModelCard, Shortcut, write_card
from punnet.scoring.runtime import read_card

CELL = 32


def fixed_detector(folder, candidates, input_size=64):
    """Gives the same rows of x1, y1, x2, y2, confidence for any picture."""
    picture, pixels = _input(1, -1)
    zero = ops.minimum(ops.reduce_min(pixels, [0, 1, 2, 3]), np.float32(0))
    return _save(folder, picture, ops.add(np.float32([candidates]), zero), DETECTOR, input_size)


def cell_detector(folder, channel=0, input_size=128):
    """Boxes each 32 px cell of its input, as sure as the cell is bright in `channel`, less 0.5.

    It doubles what is left, so full brightness gives 1, and black and padding give nothing.
    """
    picture, pixels = _input(1, -1)
    plane = ops.transpose(ops.gather(pixels, [channel], 3), [0, 3, 1, 2])
    cells = ops.avg_pool(plane, [CELL] * 2, [0, 0], [0, 0], [CELL] * 2, True)
    sure = ops.relu(ops.subtract(ops.divide(cells, np.float32(127.5)), np.float32(1)))
    steps = np.arange(0, input_size, CELL, dtype=np.float32)
    x, y = np.meshgrid(steps, steps)
    grid = np.stack([x, y, x + CELL, y + CELL])[None]
    boxes = ops.slice(grid, [0, 0], ops.gather(ops.shape_of(sure), [2, 3], 0), [1, 1], [2, 3])
    rows = ops.reshape(ops.concat([boxes, sure], 1), [1, 5, -1], False)
    return _save(folder, picture, ops.transpose(rows, [0, 2, 1]), DETECTOR, input_size)


def colour_grader(folder, component, levels, channels=(0, 1, 2), input_size=32):
    """Level k is likeliest when the crop is brightest in `channels[k]`."""
    picture, pixels = _input(-1, input_size)
    means = ops.gather(ops.reduce_mean(pixels, [1, 2]), list(channels), 1)
    output = ops.softmax(ops.divide(means, np.float32(32)), 1)
    return _save(folder, picture, output, component, input_size, levels)


def contrast_grader(folder, component, input_size=32):
    """Says "flat" or "striped", the second as surely as the crop's pixels span 0 to 255."""
    picture, pixels = _input(-1, input_size)
    axes = [1, 2, 3]
    span = ops.subtract(ops.reduce_max(pixels, axes), ops.reduce_min(pixels, axes))
    striped = ops.unsqueeze(ops.divide(span, np.float32(255)), 1)
    output = ops.concat([ops.subtract(np.float32(1), striped), striped], 1)
    return _save(folder, picture, output, component, input_size, ("flat", "striped"))


def with_shortcuts(folder, **attributes):
    """Each is (levels, the one that stands from 0.9), for the columns after the fifth."""
    card = read_card(folder)
    for name, (levels, trusted) in attributes.items():
        card.shortcuts[name] = Shortcut(levels=levels, sure_from={trusted: 0.9})
    write_card(card, folder)
    return folder


def _input(batch, side):
    picture = ops.parameter([batch, side, side, 3], np.uint8)
    return picture, ops.convert(picture, np.float32)


def _save(folder, picture, output, component, input_size, levels=()):
    folder.mkdir(parents=True)
    ov.save_model(ov.Model([output], [picture]), folder / "model.xml", compress_to_fp16=False)
    card = ModelCard(
        component=component,
        architecture="hand-built",
        input_size=input_size,
        levels=levels,
        seed=0,
        starting_weights="none",
    )
    (folder / CARD_FILE).write_text(card.model_dump_json())
    return folder
