from itertools import product

import openpyxl
import pytest

from tests.formats.guided import causes, fruit_of, guided

BOXES = [(20, 20, 60, 60), (130, 40, 180, 90)]
FRUIT = list(zip(BOXES, ("ripe", "flower"), strict=True))


@pytest.fixture(autouse=True)
def photo(put):
    put("images/a.jpg")


@pytest.mark.parametrize(
    "text",
    [
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,image_height\n"
        "ripe,10,10,20,20,a.jpg,100,50\nflower,65,20,25,25,a.jpg,100,50",
        "ripe,20,20,40,40,a.jpg,200,100\nflower,130,40,50,50,a.jpg,200,100",
        "a.jpg,20,20,60,60,ripe\na.jpg,130,40,180,90,flower",
        "Row 3;;;;;\r\n\r\nimages/a.jpg;20,0;20;60;60;ripe\r\nimages/a.jpg;130;40;180;90,0;flower",
        "a.jpg,200,100,ripe,20,20,60,60\na.jpg,200,100,flower,130,40,180,90",
        "Bild,Art,links,oben,rechts,unten\na.jpg,ripe,20,20,60,60\na.jpg,flower,130,40,180,90",
        "TRAIN,gs://b/a.jpg,ripe,0.1,0.2,,,0.3,0.6,,\nTRAIN,gs://b/a.jpg,flower,0.65,0.4,,,0.9,0.9,,",
        "ImageID,LabelName,XMin,XMax,YMin,YMax\na,ripe,.1,.3,.2,.6\na,flower,.65,.9,.4,.9",
        "Bild,type,x_center,y_center,w,h\na.jpg,ripe,40,40,40,40\na.jpg,flower,155,65,50,50",
        "file,x0,y0,x1,y1,name\na.jpg,20,20,60,60,ripe\na.jpg,130,40,180,90,flower",
        "file,x1,y1,x2,y2,x3,y3,x4,y4,class\na.jpg,40,20,60,40,40,60,20,40,ripe\n"
        "a.jpg,130,40,180,40,180,90,130,90,flower",
        'image_id,bbox,label\na,"[20, 20, 60, 60]",ripe\na,"[130, 40, 180, 90]",flower',
        "image,cx,cy,r,label\na.jpg,40,40,20,ripe\na.jpg,155,65,25,flower",
        "image,x,y,diameter,label\na.jpg,40,40,40,ripe\na.jpg,155,65,50,flower",
        "#item,c-x,c-y,radius,label\n0,40,40,20,ripe\n1,155,65,25,flower",
        "#item,x,y,dx,dy,label\n0,20,20,40,40,ripe\n1,130,40,50,50,flower",
        "0,1,2,3,4\n20,20,60,60,ripe\n130,40,180,90,flower",
    ],
)
def test_tables_that_need_no_question(tmp_path, put, text):
    put("annotations/a.csv", text)
    incoming = guided(tmp_path)
    (photo,) = incoming.photos
    assert (fruit_of(incoming), photo.complete, causes(incoming)) == (FRUIT, True, [])
    assert [one.attributes for one in photo.fruit] == [{}, {}]
    is_round = any(word in text for word in (",r,", "radius", "diameter"))
    assert [one.mask is not None for one in photo.fruit] == [is_round] * 2


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("a.jpg,20,20,40,40,ripe\na.jpg,130,40,50,50,flower", "photo,x,y,w,h,class"),
        ("a.jpg,40,40,40,40,ripe\na.jpg,155,65,50,50,flower", "photo,cx,cy,w,h,class"),
        ("a.jpg,40,40,20,ripe\na.jpg,155,65,25,flower", "photo,cx,cy,radius,class"),
        ("file,x,y,w,h,class\na.jpg,.2,.4,.2,.4,ripe\na.jpg,.775,.65,.25,.5,flower", "cx,cy,w,h"),
        ("ripe,40,40,40\nflower,155,65,50", "class,cx,cy,diameter"),
        ("file,bbox,class\na.jpg,20 20 40 40,ripe\na.jpg,130 40 50 50,flower", "x,y,w,h"),
    ],
)
def test_unclear_columns_are_asked_about(tmp_path, put, text, answer):
    put("a.csv", text)
    asked = []
    guided(tmp_path, asked)
    assert [answer in one.options for one in asked] == [True]
    assert fruit_of(guided(tmp_path, columns=answer)) == FRUIT
    refused = guided(tmp_path, columns="none")
    assert (fruit_of(refused), [one.source for one in refused.problems]) == ([], ["a.csv"])


def test_a_folder_of_tables_is_one_question(tmp_path, put):
    put("images/b.jpg"), put("images/c.jpg")
    (
        put("boxes/a.csv", "1,20,20,40,40"),
        put("boxes/b.csv", "2,130,40,50,50"),
        put("boxes/c.csv", ""),
    )
    asked = []
    guided(tmp_path, asked)
    incoming = guided(tmp_path, columns="class,x,y,w,h")
    assert (len(asked), fruit_of(incoming)) == (1, list(zip(BOXES, "12", strict=True)))
    assert ([photo.complete for photo in incoming.photos], causes(incoming)) == ([True] * 3, [])


def test_a_workbook_without_a_header_and_its_bad_rows(tmp_path, put):
    put("images/b.jpg"), put("images/empty.jpg")
    book = openpyxl.Workbook()
    rows = [["a.jpg", *box, name] for box, name in FRUIT]
    slips = [["a.jpg", 5, 5, 9, 5, "ripe"], rows[0], ["b.jpg", 5, 5, "?", 9, "ripe"], ["empty.jpg"]]
    for row in rows + slips:
        book.active.append(row)
    book.save(tmp_path / "boxes.xlsx")
    incoming = guided(tmp_path)
    assert (fruit_of(incoming), incoming.left_out) == (FRUIT, 3)
    assert [photo.complete for photo in incoming.photos] == [True, False, True]


def test_a_column_of_scores_marks_predictions(tmp_path, put):
    put("found.txt", "a.jpg 20 20 60 60 0.91 ripe\na.jpg 130 40 180 90 0.4 flower")
    assert "predictions" in causes(guided(tmp_path))[0]
    assert fruit_of(guided(tmp_path, model_labelled=True)) == FRUIT


@pytest.mark.parametrize("row", ["a.jpg,{1},{0}", "a.jpg,{0},{1}"])
def test_a_class_number_on_either_side_of_corners(tmp_path, put, row):
    rows = [row.format(",".join(map(str, box)), at) for at, box in enumerate(BOXES)]
    put("t.csv", "\n".join(rows))
    assert fruit_of(guided(tmp_path)) == list(zip(BOXES, "01", strict=True))


def test_any_cell_of_a_table_without_a_header_may_be_damaged(tmp_path, put):
    rows = [["a.jpg", *map(str, box), name] for box, name in FRUIT]
    for at, junk in product(range(12), ("", "x", "1e999", "-1", '"', "b.jpg", "0.5")):
        cells = [*rows[0], *rows[1]]
        cells[at] = junk
        put("t.csv", f"{','.join(cells[:6])}\n{','.join(cells[6:])}")
        asked = []
        incoming = guided(tmp_path, asked)
        assert len(fruit_of(incoming)) == 2 or asked or incoming.problems, (at, junk)
