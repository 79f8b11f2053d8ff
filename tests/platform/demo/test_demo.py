from punnet.core.progress import quietly
from punnet.platform.demo.project import open_demo


def test_the_demo_has_work_of_every_kind_and_reopens_as_it_was(tmp_path):
    project = open_demo(tmp_path / "demo", quietly)
    (job,) = project.jobs.all()
    project.jobs.cancel(job.id)
    status = project.status()
    assert status.ungraded["occlusion"] > 48
    assert status.review_open > 0
    assert status.splits == {"train": 40, "val": 6, "test": 6, "pool": 8}
    assert job.task.cycle.steps.keys() == {"detector", "occlusion", "ripeness"}  # not by the clock
    assert [task.kind for task in job.task.then] == ["score", "evaluate", "evaluate", "thin"]
    assert len(list(job.task.then[0].paths[0].iterdir())) == 6
    assert open_demo(tmp_path / "demo", quietly).status() == status
