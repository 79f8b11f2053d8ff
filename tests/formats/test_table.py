import csv
from functools import partial

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from punnet.core.errors import PunnetError
from punnet.formats.sheets.cells import read_sheets, text_of
from punnet.formats.table import check_table_path, table_writer, write_table

ENDINGS = [".csv", ".xlsx", ".parquet"]


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_unknown_values_are_empty_and_whole_numbers_whole(tmp_path):
    frame = pd.DataFrame(
        {"photo": ["トマト.jpg", None], "x1": [-1.5, 2.25], "overlap": [1, None], "call": None}
    )
    write_table(frame, tmp_path / "new/t.csv")
    text = (tmp_path / "new/t.csv").read_text(encoding="utf-8")
    assert text == "\N{BYTE ORDER MARK}photo,x1,overlap,call\nトマト.jpg,-1.5,1,\n,2.25,,\n"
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
    [("t.xls", r"in \.csv"), ("folder.csv", "is a folder"), ("file/t.csv", "not a folder")],
)
def test_places_that_are_refused(tmp_path, name, cause):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(PunnetError, match=cause):
        check_table_path(tmp_path / name)


def test_a_workbook_holds_numbers_and_text_but_no_formula(tmp_path):
    frame = pd.DataFrame({"photo": ["=1+1", "#N/A"], "x1": [-1.5, None], "occlusion": ["2", None]})
    write_table(frame, tmp_path / "t.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active.iter_rows(min_row=2)
    found = [(cell.value, cell.data_type) for row in cells for cell in row if cell.value]
    assert found == [("=1+1", "s"), (-1.5, "n"), (2, "n"), ("#N/A", "s")]


@pytest.mark.parametrize("ending", ENDINGS)
def test_chunks_make_one_table_that_appears_whole_or_not_at_all(tmp_path, ending):
    out, columns = tmp_path / f"t{ending}", {"photo": str, "fruit_id": int}
    with pytest.raises(KeyboardInterrupt), table_writer(out, columns) as write:
        write([{"photo": "a"}])
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []
    with table_writer(out, columns) as write:
        write([{"photo": "a"}])
        write([])
        write([{"photo": "é", "fruit_id": 7}])
    excel = partial(pd.read_excel, engine="openpyxl")
    read = {".csv": pd.read_csv, ".xlsx": excel, ".parquet": pd.read_parquet}[ending]
    assert read(out).fillna(0).to_numpy().tolist() == [["a", 0], ["é", 7]]


@pytest.mark.parametrize("ending", ENDINGS)
@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from([*"'=+-@;,\"\t\r\n é\x01a1", "_x0041_"])), min_size=9))
def test_any_text_comes_back(tmp_path_factory, ending, pieces):
    texts = [f"{''.join(own).lstrip()}.jpg" for own in pieces]
    out = tmp_path_factory.mktemp("table") / f"t{ending}"
    write_table(pd.DataFrame({"photo": texts}), out)
    sheets = read_sheets(out, lambda header: header == ["photo"])
    assert [text_of(cells[0]) for sheet in sheets for _, cells in sheet.rows] == texts
