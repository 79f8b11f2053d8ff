"""Finds a table's classes where no column is called `class`."""

import re
from collections import defaultdict
from collections.abc import Sequence

from punnet.core.schema import RIPENESS
from punnet.formats.files.source import Source
from punnet.formats.sheets.headings import key_of, names_class
from punnet.formats.sheets.rows import TableRow

_SAMPLED = 50
_OF_RIPENESS = re.compile(r"ripe|matur|stage", re.I)


def values_by_column(rows: Sequence[TableRow]) -> dict[str, set[str]]:
    values = defaultdict(set)
    for row in {id(row.answers): row for row in rows}.values():  # Most rows share their answers.
        for column, text in row.attributes.items():
            values[column].add(text)
    return values


def with_classes(source: Source, rows: list[TableRow]) -> list[TableRow]:
    """Takes them from a column that holds levels, or else from one such as `name` or `type`."""
    if any(row.class_name for row in rows):
        return rows
    values = values_by_column(rows)
    free = [column for column in values if not source.names_attribute(column)]
    has_boxes = any(row.xyxy for row in rows)

    def holds_levels(column: str) -> bool:
        """A table of crops is there to grade them. Beside a box, `red` may be just a variety."""
        texts = sorted(values[column])[:_SAMPLED]
        is_meant = not has_boxes or any(map(_OF_RIPENESS.search, (column, *texts)))
        return is_meant and any(map(source.names_level, texts))

    graded = [] if RIPENESS in map(key_of, values) else list(filter(holds_levels, free))
    column = next(iter(graded or filter(names_class, free)), None)
    return [row.with_class_in(column) for row in rows] if column else rows
