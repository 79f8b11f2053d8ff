from PIL import Image

from punnet.core.edits import AddFruit, Grade, SetComplete, Settle
from tests.exact_models import fixed_detector
from tests.projects import save, scene_project, write_scenes


def test_a_fruit_boxed_while_a_run_goes_on_is_not_queued_a_second_time(tmp_path):
    project = scene_project(tmp_path, 1, boxed=False)
    faint = fixed_detector(tmp_path / "detector", [[10, 10, 20, 20, 0.3]])
    project.models.add(faint, None, None, "provisional", "")
    (tmp_path / "scenes/the-last.jpg").write_bytes(b"no picture")

    def draw_at_the_end(progress):
        if progress.done == progress.total:
            save(project, "A", AddFruit(fruit="f", photo=1, xyxy=(100, 100, 200, 200)))

    result = project.score(tmp_path / "scenes", on_progress=draw_at_the_end)
    assert [one.state for one in project.photo(1).fruit] == ["confirmed"]
    assert (result.table.fruit_id.tolist(), result.queued) == ([1], 0)


def reasons(project):
    return project.review.table().reason.str.split(";").explode().value_counts().to_dict()


def test_runs_share_one_budget_and_audits_ignore_the_models_doubt(tmp_path):
    project = scene_project(tmp_path, 0, settings="[review]\nbudget = 8\naudit_share = 0.9")
    sure = [[x, 0, x + 6, 6, 0.99] for x in range(0, 56, 8)]
    faint = [[x, 20, x + 6, 26, 0.39 - x / 1000] for x in range(0, 32, 8)]
    project.models.add(
        fixed_detector(tmp_path / "detector", sure + faint), None, None, "chosen", ""
    )
    for run in range(3):
        write_scenes(tmp_path / f"run-{run}", [run], width=320, height=256)
        project.score(tmp_path / f"run-{run}")
        assert reasons(project) == {"audit": 2, "uncertain": 6 if run else 4}
    items = project.review.take("R", 20)
    assert [item.blind for item in items[:2]] == [["call"], ["call"]]
    assert [(item.confidence, item.verdict) for item in items[:2]] == [(None, None)] * 2
    assert max(item.confidence for item in items[2:]) < 0.38  # The faintest of all runs stay.
    for item in items[:2]:
        save(project, "R", Grade(fruit=item.fruit.id, attribute="call", level="skip"))
    assert "audit" not in reasons(project)


def test_an_unfamiliar_photo_is_queued_even_with_no_fruit_until_it_is_dealt_with(tmp_path):
    project = scene_project(tmp_path, 0)
    write_scenes(tmp_path / "known", range(30), width=160, height=128)
    project.import_(tmp_path / "known", split="train")
    save(project, "A", *(SetComplete(photo=photo) for photo in range(1, 31)))
    blind = fixed_detector(tmp_path / "detector", [[10, 10, 20, 20, 0.01]])
    project.models.add(blind, None, None, "chosen", "")
    for name in write_scenes(tmp_path / "new", range(40, 44), width=160, height=128):
        if name < "scene-042":
            red, green, blue = Image.open(tmp_path / "new" / name).split()
            Image.merge("RGB", (green, blue, red)).save(tmp_path / "new" / name)
    assert project.score(tmp_path / "new").queued == 2
    report = project.scores.report()
    assert report.index("on these counts yet: 2 of 4 photos") < report.index("Nothing to pick")
    table = project.review.table()
    assert sorted(table.photo) == ["scene-040.jpg", "scene-041.jpg"]
    assert (table.fruit_id.count(), reasons(project)) == (0, {"unfamiliar": 2})
    first, second = (item.fruit.photo for item in project.review.take("R", 5))
    save(project, "R", Settle(photo=first, subject="photo"), ruling=True)
    save(project, "R", SetComplete(photo=second))
    assert (project.score(tmp_path / "new").queued, project.review.count()) == (0, 0)
