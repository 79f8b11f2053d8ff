import random
from contextlib import suppress

import openpyxl
import pandas as pd
import pytest

from punnet.formats.bad_labels import BadLabel
from punnet.formats.sheets.rows import read_table
from punnet.formats.table import write_table

MEANT = [("é 1.jpg", (1200, 20.5, 1230, 60.75), {"occlusion": "1", "call": "skip"})]


def table_of(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8", newline="")
    return read_table(tmp_path / "t.csv", "t.csv")


def said(table):
    return [(row.photo, row.xyxy, row.answers) for row in table.rows]


@pytest.mark.parametrize(
    "text",
    [
        "photo,x,y,width,height,occlusion,decision\né 1.jpg,1200,20.5,30,40.25,1,skip",
        "\ufeffsep=;\r\nRow 3, east\r\n;;\r\nPhoto;X1;Y1;X2;Y2;occlusion;Call\r\n;;\r\n"
        "é 1.jpg;1.200;20,5;1 230;60,75;1;skip\r\n\r\n",
        "\tFile name\tx_max\ty_max\tx_min\ty_min\tocclusion\tcall\t\r"
        "\té 1.jpg\t1,200\t20.5\t1,230.0\t60.75\t1\tskip\t\r",
        "image, left, top, width, height, occlusion, ripeness, call\n"
        ' é 1.jpg , "1200", 20.5, 30 px, 40.25, 1, N/A, skip\n'
        "image, left, top, width, height, occlusion, ripeness, call\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    table = table_of(tmp_path, text)
    assert (said(table), table.problems) == (MEANT, [])


def test_a_workbook_is_read_past_its_title_and_its_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes for graders"])
    sheet = book.create_sheet("East")
    for row in (["Row 3"], [], [None, "photo", "x1", "y1", "x2", "y2", "occlusion", "call"]):
        sheet.append(row)
    sheet.append([None, "é 1.jpg", 1200, "20,5", 1230, 60.75, 1.0, "skip"])
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", "t.xlsx")
    assert (said(table), table.rows[0].place) == (MEANT, "t.xlsx, sheet East, row 4")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.jpg;1.234;2;30;40;", "could be a fraction or over a thousand"),
        ("a.jpg;1;2;;40;", "part of the box is missing"),
        ("a.jpg;1;2;inf;40;", "'inf' is not a number"),
        ("a.jpg;0;0;1;1;", "shares of the photo"),
        ("a.jpg;1;2;30;40;1,5", "not a fruit's id"),
        ("a.jpg;1;2;30;40;1;skip", "more cells than the header"),
    ],
)
def test_a_bad_row_is_named_and_the_rest_is_read(tmp_path, row, cause):
    table = table_of(tmp_path, f"photo;x1;y1;x2;y2;fruit_id\n\n{row}\nb.jpg;1;2;30;40;1.234")
    (problem,) = table.problems
    assert (problem.source, cause in problem.cause) == ("t.csv row 3", True)
    assert ([row.fruit_id for row in table.rows], table.damaged_photos) == ([1234], {"a.jpg"})


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("fruit_id,call\n1,完熟".encode("cp932"), "not UTF-8"),
        (b"name,age\nAna,3", "names the columns"),
        (b"fruit_id,call,Call\n1,skip,harvest", "two columns are called 'call'"),
        (b'fruit_id,note\n1,"open\n2,shut\n', "can't be read"),
        (b"fruit_id,call\n" + b"\n" * (2**21 + 1), "over the limit of 2,097,152 rows"),
        (b"fruit_id,call\n" + b'"\n",' * 2**18, "a row is over the limit"),
    ],
    ids=["encoding", "header", "twice", "quote", "rows", "row"],
)
def test_files_that_are_refused(tmp_path, data, cause):
    (tmp_path / "t.csv").write_bytes(data)
    with pytest.raises(BadLabel, match=cause):
        read_table(tmp_path / "t.csv", "t.csv")


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".parquet"])
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path, ending):
    path, chance = tmp_path / f"t{ending}", random.Random(0)
    columns = {"photo": ["a.jpg"] * 3, "x": 1.5, "y": 2, "w": 30, "h": 40, "fruit_id": [1, 2, None]}
    write_table(pd.DataFrame(columns), path)
    whole, read = path.read_bytes(), 0
    for _ in range(120):
        data, at = bytearray(whole), chance.randrange(len(whole))
        data[at : at + chance.choice((0, 1, 1, 1, 9))] = [chance.choice(b'\0\xff",.\n-e9')]
        path.write_bytes(data)
        with suppress(BadLabel):
            read += bool(read_table(path, "t").rows)
    assert 0 < read < 120
