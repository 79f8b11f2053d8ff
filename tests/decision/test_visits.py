from datetime import date

import pytest

from punnet.decision.visits import Visit, row_names, visit_of

SAVED = date(2025, 8, 1)


@pytest.mark.parametrize(
    ("above", "name", "row", "day"),
    [
        ("home/farm", "east/row-3/a.jpg", "farm/east/row-3", None),
        ("home/row-3", "a.jpg", "row-3", None),
        ("home/row-3/2025-07-08", "a.jpg", "row-3", "2025-07-08"),
        ("home/row-3/2025/07/08", "a.jpg", "row-3", "2025-07-08"),
        ("backup-2020-01-01/farm", "Week 28/row-3/DCIM/100CANON/a.jpg", "farm/row-3", None),
        ("", "row-3 8.7.2025/a.jpg", "row-3", "2025-07-08"),
        ("", "07-28-2025/row-3/a.jpg", "row-3", "2025-07-28"),
        ("", "03-04-2025/row-3/a.jpg", "row-3", None),
        ("", "2025-07-01/row-3/PXL_20250708_101502123.jpg", "row-3", "2025-07-08"),
        ("", "IMG-20250708-WA0001.jpg", "", "2025-07-08"),
        ("", "row-3_2025-07-08.MOV/0012.40.jpg", "row-3", "2025-07-08"),
        (
            "",
            "row-3/VID_20250708_101502.mp4/0012.40.jpg",
            "row-3/VID_20250708_101502",
            "2025-07-08",
        ),
        ("", "row 3 (east) (2025-07-08)/a.jpg", "row 3 (east)", "2025-07-08"),
        ("", "12/20250231-120250708-20990101.jpg", "12", None),
    ],
)
def test_the_row_and_the_day_in_a_path(above, name, row, day):
    folders = above.split("/") if above else []
    dated = (day, "name") if day else ("2025-08-01", "file")
    assert visit_of(folders, name, None, SAVED) == (row, *dated)
    assert visit_of(folders, name, "2025-06-30T23:59:00", SAVED) == (row, "2025-06-30", "camera")


def test_rows_go_by_their_own_folder_unless_two_share_it_on_one_day():
    days = {"farm/east/Row 1": 1, "farm/west/row-1": 1, "east/row01": 2, "a/row-2": 1, "b/row2": 2}
    names = row_names(("main", row, str(day)) for row, day in days.items())
    assert list(names.values()) == ["east/Row 1", "west/row-1", "east/Row 1", "row-2", "row-2"]
    assert list(row_names([("main", "farm/east/IMG_0042", "")]).values()) == ["east/IMG_0042"]


def test_a_copy_keeps_what_it_has_lost():
    first = Visit("row-3", "2025-07-08", "file")
    assert Visit("", "2025-09-01", "file").after(first) == first
    assert Visit("row-4", "2025-07-07", "name").after(first) == ("row-4", "2025-07-07", "name")
