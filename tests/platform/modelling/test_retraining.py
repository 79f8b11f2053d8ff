from punnet.platform.modelling.retraining import _enter
from tests.exact_models import fixed_detector
from tests.projects import scene_project


def test_a_detector_that_nobody_asked_for_never_replaces_a_fully_trained_one(tmp_path):
    project = scene_project(tmp_path, 0)
    full, late, asked = (fixed_detector(tmp_path / str(n), [[0, 0, n, n, 1]]) for n in (7, 8, 9))
    champion = _enter(project.space, full, None)
    assert _enter(project.space, late, None, quick=True).outcome == "refused"
    assert project.models.current()["detector"].id == champion.id
    replacement = _enter(project.space, asked, None)
    assert replacement.current
    assert f"replaces model {champion.id}" in replacement.why
