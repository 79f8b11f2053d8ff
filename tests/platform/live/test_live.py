import time

from punnet import Project
from punnet.core.edits import AddFruit, Edit, Grade, SetComplete
from punnet.platform.jobs.auto_training import start_due_training
from tests.projects import save, scene_project, write_scenes


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_suggestions_follow_new_grades_in_the_background(tmp_path):
    project = scene_project(tmp_path, 8, settings="[learning]\nlive = true")
    scenes = write_scenes(tmp_path / "scenes", range(8)).values()
    truth = dict(enumerate((one.grades["ripeness"] for fruit in scenes for one in fruit), 1))
    project.live.start()
    try:
        wait_for(lambda: len(project.live.advice("ripeness").picks) == len(truth))
        first = project.work.take_fruit("A", "ripeness", 24)
        assert all(task.suggestion is None and "Typical" in task.why for task in first)
        ids = [task.fruit.id for task in first]
        save(project, "A", *(Grade(fruit=i, attribute="ripeness", level=truth[i]) for i in ids))
        wait_for(lambda: project.live.advice("ripeness").suggestions)
        rest = project.work.take_fruit("A", "ripeness", 100)
        right = [task.suggestion.level == truth[task.fruit.id] for task in rest]
        assert sum(right) >= 0.8 * len(right) > 0
        assert sorted(project.live.by_likeness([*ids, 999])) == sorted([*ids, 999])
        assert project.live.learning_curve("ripeness")
    finally:
        project.live.stop()


def test_only_photos_that_may_train_get_suggestions(trained_project, tmp_path):
    project = trained_project
    for seed, split in ((80, "val"), (81, "train"), (82, None)):
        write_scenes(tmp_path / str(seed), [seed], width=320, height=256)
        project.import_(tmp_path / str(seed), split=split)
    project.live.refresh()
    assert project.photo(19).suggestions == []
    assert list(project.live.photo_picks) == [21]
    training = {one.id for photo in project.labels().split("train") for one in photo.fruit}
    assert set(project.live.advice("occlusion").suggestions) == training

    accepted, rejected, *others = project.photo(20).suggestions
    answers = [
        AddFruit(fruit=state, photo=20, xyxy=box.xyxy, prediction=box.prediction, state=state)
        for state, box in (("confirmed", accepted), ("rejected", rejected))
    ]
    save(project, "A", *answers)
    assert project.photo(20).suggestions == others
    again = Edit(changes=[answers[0].model_copy(update={"fruit": "twice"})])
    assert project.save("B", [again])[0].status == "conflict"


def test_training_starts_by_itself_when_it_is_due(tmp_path):
    wishes = "[learning]\nretrain_after = 2\nquick_detector_after = 3"
    project = scene_project(tmp_path, 4, settings=wishes)

    def due(project: Project):
        job = start_due_training(project.space, project.jobs)
        return job and project.jobs.cancel(job.id).task.cycle

    assert due(project) is None  # Every photo is complete, so nothing needs pre-labelling.
    save(project, "A", SetComplete(photo=4, value=False))
    assert due(project).quick
    assert due(project) is None
    save(project, "A", *(Grade(fruit=i, attribute="occlusion", level="0") for i in (1, 2)))
    assert (due(project).only, due(project)) == (None, None)
