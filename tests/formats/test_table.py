import csv

import pandas as pd
import pytest

from punnet.core.errors import PunnetError
from punnet.formats.table import check_table_path, write_table


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_unknown_values_are_empty_and_whole_numbers_whole(tmp_path):
    frame = pd.DataFrame(
        {"photo": ["トマト.jpg", None], "x1": [-1.5, 2.25], "overlap": [1, None], "call": None}
    )
    write_table(frame, tmp_path / "new/t.csv")
    text = (tmp_path / "new/t.csv").read_text(encoding="utf-8")
    assert text == "photo,x1,overlap,call\nトマト.jpg,-1.5,1,\n,2.25,,\n"
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["t.csv"]


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("=1+1", "'=1+1"),
        (" +x", "' +x"),
        ("-x", "'-x"),
        ("@x", "'@x"),
        ("a;=1", "a;'=1"),
        ("a\r=1", "a\r'=1"),
        ('a-b, "c"=d', 'a-b, "c"=d'),
    ],
)
@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_text_never_runs_as_a_formula(tmp_path, text, written, dtype):
    write_table(pd.DataFrame({"=photo": [text]}, dtype=dtype), tmp_path / "t.csv")
    assert rows(tmp_path / "t.csv") == [{"'=photo": written}]


def test_an_empty_table_keeps_its_header(tmp_path):
    write_table(pd.DataFrame(columns=["photo", "x1"]), tmp_path / "t.CSV")
    assert (tmp_path / "t.CSV").read_text(encoding="utf-8") == "photo,x1\n"


@pytest.mark.parametrize(
    ("name", "cause"),
    [("t.xlsx", r"in \.csv"), ("folder.csv", "is a folder"), ("file/t.csv", "not a folder")],
)
def test_places_that_are_refused(tmp_path, name, cause):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(PunnetError, match=cause):
        check_table_path(tmp_path / name)
