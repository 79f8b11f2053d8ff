from punnet.core.edits import AddFruit
from tests.exact_models import fixed_detector
from tests.projects import save, scene_project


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
