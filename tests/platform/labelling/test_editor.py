from punnet.core.edits import AddFruit, Grade
from tests.ball_project import BALLS, ball_project, predict
from tests.projects import save


def test_only_training_photos_show_suggestions_and_reading_leaves_the_pool_alone(tmp_path):
    project = ball_project(tmp_path, ("train", "test", None))
    for photo in 1, 2, 3:
        predict(project, photo, BALLS)
    save(project, "Ana", *(AddFruit(fruit=str(p), photo=p, xyxy=BALLS[0]) for p in (1, 2)))
    sheets = [project.worksheets.read("Ana", photo) for photo in (1, 2, 3)]
    assert [len(sheet.photo.suggestions) for sheet in sheets] == [2, 0, 0]
    assert [sheet.suggested_grades for sheet in sheets] == [{1: {"ripeness": "ripe"}}, {}, {}]
    assert [(sheet.previous, sheet.next) for sheet in sheets] == [(3, 2), (1, 3), (2, 1)]
    assert project.photo(3).split is None
    assert project.worksheets.open("Ana", 3).photo.split is not None


def test_a_first_opinion_is_hidden_until_the_second_is_given(tmp_path):
    project = ball_project(tmp_path, ("train",), settings="[team]\nsecond_opinions = 1")
    predict(project, 1, BALLS)
    ripe = Grade(fruit="ball", attribute="ripeness", level="ripe")
    save(project, "Ana", AddFruit(fruit="ball", photo=1, xyxy=BALLS[0]), ripe)

    def seen_by(name):
        return list(project.worksheets.read(name, 1).photo.fruit[0].grades)

    assert (seen_by("Ana"), seen_by("Bo")) == (["ripeness"], [])
    assert project.worksheets.read("Bo", 1).suggested_grades == {}
    save(project, "Bo", ripe)
    assert seen_by("Bo") == seen_by("Cy") == ["ripeness"]


def test_a_skipped_photo_goes_to_somebody_else(tmp_path):
    project = ball_project(tmp_path)
    hand = project.worksheets.take("Ana", 1, keep=[2], skipped=[1])
    assert ([task.photo for task in hand.tasks], sorted(hand.held)) == ([3], [2, 3])
    assert project.worksheets.take("Bo", 3).held == [1]
    assert project.worksheets.read("Bo", 2).holder == "Ana"
