"""The lab reads many photos at once and keeps them, and must end as a plain reading would."""

import numpy as np
import pytest

from punnet import Project
from punnet.core.boxes import match, match_photos
from punnet.core.edits import Grade, SetComplete
from punnet.core.settings.gate import PUBLISHED_POLICIES
from punnet.decision.harvest.overlap import overlap_risk, overlap_risks
from punnet.platform.policies import lab_data
from punnet.platform.workspace import cache
from tests.judged_project import ORDINARY, call, draw_photos, judged_project
from tests.projects import save

SAFETY, EFFICIENCY = PUBLISHED_POLICIES.values()


@pytest.mark.parametrize("count", [0, 1, 400])
def test_many_photos_at_once_overlap_and_match_as_one_at_a_time(count):
    random = np.random.default_rng(count)

    def boxes():  # On a coarse grid, so that ties, shared edges and empty boxes are common.
        corners = random.integers(0, 5, (count, 2))
        xyxy = np.hstack([corners, corners + random.integers(0, 4, (count, 2))])
        return xyxy * 10.0, random.choice([3, 4, 90_000, 90_001], count)

    (found, found_in), (known, known_in) = boxes(), boxes()
    risks, matched = overlap_risks(found, found_in), match_photos(found, found_in, known, known_in)
    assert len(risks) == len(matched) == count
    for photo in set(found_in):
        own, others = np.flatnonzero(found_in == photo), np.flatnonzero(known_in == photo)
        assert risks[own].tolist() == overlap_risk(found[own]).tolist()
        pairs = match(found[own], known[others])
        expected = [others[pairs[row]] if row in pairs else -1 for row in range(len(own))]
        assert matched[own].tolist() == expected


@pytest.mark.slow
def test_a_new_process_goes_on_from_what_was_kept(tmp_path, monkeypatch):
    def shown():
        with Project(project.folder) as opened:
            lab = opened.policies.lab
            views = (("proxy", "val"), ("calls", "val"), ("proxy", "scored"))
            return lab.refresh(), [lab.compare(EFFICIENCY, SAFETY, *view) for view in views]

    def as_afresh():
        caught_up = shown()
        kept.write_bytes(kept.read_bytes()[:500])
        assert caught_up == shown()
        return caught_up

    for name, value in (("_FRUIT_PER_SAVE", 1), ("_PHOTOS_AT_ONCE", 2), ("MOST_FRUIT", 10)):
        monkeypatch.setattr(lab_data, name, value)
    project = judged_project(tmp_path, val=[ORDINARY, ("fooling", "leaf", "missed", "partly")] * 2)
    project.score(draw_photos(tmp_path / "first", [ORDINARY] * 4, 900))
    report = project.evaluate("val")["policies"]["efficiency-first"]["proxy"]
    kept = cache.LAB.folder(project.space) / "fruit.npz"
    with monkeypatch.context() as nothing_is_read:
        for reader in ("found_fruit", "scored_fruit", "truths"):
            nothing_is_read.delattr(lab_data, reader)
        contents, (by_proxy, *_) = shown()
    assert by_proxy["policy"]["counts"] == list(report["counts"].values()) == [6, 0, 2, 4]
    assert (contents["val"], contents["scored"]) == (14, 12)

    call(project, [1, 2, 3])
    save(project, "Ana", Grade(fruit=1, attribute="occlusion", level="2"))
    save(project, "Ana", SetComplete(photo=2, value=False))
    project.score(draw_photos(tmp_path / "second", [("partly",) * 3], 950))
    contents, (by_proxy, *_) = as_afresh()
    assert (contents["val"], contents["scored"], contents["judged"]["calls"]) == (11, 11, 3)
    assert by_proxy["policy"]["counts"] == [4, 0, 2, 4]

    toml = project.folder / "punnet.toml"
    toml.write_bytes(toml.read_bytes().replace(b'proxy_occlusion = "1"', b'proxy_occlusion = "0"'))
    assert as_afresh()[1][0]["policy"]["counts"] == [1, 0, 5, 4]
