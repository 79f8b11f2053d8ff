import pytest
from typer.testing import CliRunner

from punnet.cli.main import app
from punnet.core.edits import Grade
from punnet.core.errors import PunnetError
from punnet.core.settings.gate import PUBLISHED_POLICIES
from punnet.decision.harvest.rates import SAFE, UNSAFE
from punnet.platform.policies.named import NameTaken
from punnet.platform.upkeep.reverts import Target
from punnet.platform.views.fruit import fruit_views
from punnet.training.evaluation.detections import truth_of
from tests.exact_models import colour_grader
from tests.judged_project import ORDINARY, add_photos, call, draw_photos, judged_project, use
from tests.projects import save

SAFETY, EFFICIENCY = PUBLISHED_POLICIES.values()


def queued(project):
    table = project.review.table()
    return table.loc[table["reason"].str.contains("audit"), "fruit_id"].tolist()


def rule(project, fruit_id, level, gate="harvest"):
    with project.space.db.read() as db:
        seen = fruit_views(db, [fruit_id], None)[0].grades["call"].seen
    ruling = Grade(fruit=fruit_id, attribute="call", level=level, suggested=gate, seen=seen)
    save(project, "Rita", ruling, ruling=True, finding="rule" if level != gate else None)


def test_saved_policies_are_used_by_name(tmp_path):
    project = judged_project(tmp_path, val=[ORDINARY])
    assert project.policies.save(" Wet  days ", SAFETY) == "Wet days"
    project.policies.save("Wet days", SAFETY)
    bolder = EFFICIENCY.changed({"min_clear": "0.5"})
    for name in ("Wet days", "WET DAYS"):
        with pytest.raises(NameTaken, match="'Wet days'"):
            project.policies.save(name, bolder)
    assert project.decide("Wet days")["decision"].tolist() == ["harvest"] + ["skip"] * 3
    assert project.policies.save("wet days", bolder, replace=True) == "Wet days"
    assert project.decide("Wet days")["decision"].tolist() == ["harvest"] * 2 + ["skip"] * 2
    for name in ("Certified", "safety-first", "", "<b>"):
        with pytest.raises(PunnetError, match="name"):
            project.policies.save(name, SAFETY)
    with pytest.raises(PunnetError, match="min_clear: Input should be less"):
        SAFETY.changed({"min_clear": "90"})
    project.policies.delete("Wet days")
    with pytest.raises(PunnetError, match="no policy 'Wet days'"):
        project.decide("Wet days")


def test_the_command_replaces_a_policy_only_when_told_to(tmp_path):
    def saved(*words):
        command = ["policies", str(project.folder), "--save", "big", *words]
        result = CliRunner().invoke(app, command)
        said = " ".join(f"{result.output} {result.exception}".split())
        return project.policies.all()[-1].thresholds.min_scale, "add --replace" in said

    project = judged_project(tmp_path)
    assert saved("--set", "min_scale=0.5") == (0.5, False)
    assert saved("--set", "min_scale=0.4") == (0.5, True)
    assert saved("--set", "min_scale=0.3", "--replace") == (0.3, False)
    assert saved("--set", "min_scale=0.2", "--from", "big") == (0.2, False)
    project.levels.add("occlusion", "Trace", after="Clear")
    with pytest.raises(NameTaken):  # as the page asks
        project.policies.save("big", SAFETY, replace=False)
    assert saved("--set", "min_scale=0.1") == (0.1, False)


def test_a_certificate_from_asking_for_calls_to_lapsing(tmp_path):
    project = judged_project(tmp_path, val=[ORDINARY] * 10, test=[ORDINARY] * 8)
    with pytest.raises(PunnetError, match="No policy is certified"):
        project.decide("certified")
    attempt = project.policies.certify(risk=0.2)
    assert (attempt.outcome, attempt.split, attempt.queued) == ("needs-judgements", "val", 40)
    call(project, queued(project))

    # A clean group of two unsafe fruit multiplies the main stake by 1.2375: 1.2 ln 12.5 / 0.213.
    attempt = project.policies.certify(risk=0.2)
    assert (attempt.split, attempt.more_groups, attempt.queued) == ("test", 15, 32)
    assert "add 7 photos" in attempt.summary
    add_photos(project, "test", [ORDINARY] * 12)
    assert project.policies.certify(risk=0.2).queued == project.policies.judgements_queued() == 60
    call(project, queued(project))
    assert project.policies.certify(risk=0.2).outcome == "certified"
    made = project.policies.certificate()
    assert (made["groups"], made["models"]) == (15, {"detector": 1, "occlusion": 2})
    assert (made["counts"]["safe_accepted"], made["counts"]["unsafe_accepted"]) == (30, 0)
    assert "would reach for at most 20 on average" in made["headline"]
    assert (
        "0 of 30 unsafe fruit (0 of 100) and 30 of 30 safe fruit (100 of 100)" in made["statement"]
    )
    assert "confidence is 90%: at most 10 of 100 such tests" in made["statement"]
    assert "Calls by Ben (60)" in made["small_print"][1]
    scored = project.score(draw_photos(tmp_path / "new", [ORDINARY], 900), "certified").table
    assert sorted(scored["occlusion"][scored["decision"] == "harvest"].astype(int)) == [0, 1]

    use(project, colour_grader(tmp_path / "other", "occlusion", ("0", "1", "2"), (0, 2, 1)))
    with pytest.raises(
        PunnetError, match=r"lapsed: it was made for occlusion model 2.*Certify again"
    ):
        project.decide("certified")
    project.models.roll_back("occlusion")
    assert project.policies.certificate()["refusal"] is None
    toml = project.folder / "punnet.toml"
    toml.write_text(toml.read_text("utf-8").replace("= 0.005", "= 0.01"), "utf-8")
    with pytest.raises(PunnetError, match="smallest fruit to pick has changed"):
        project.decide("certified")


def test_prompted_calls_and_real_mistakes_count_against_a_policy(tmp_path):
    fooled = ("fooling", "fooling", "clear", "hidden")
    project = judged_project(tmp_path, val=[ORDINARY] * 10, test=[fooled] * 16)
    failed = project.policies.certify(0.2, truth="proxy")
    assert "No policy passed on 16 test scenes" in failed.summary
    assert (failed.more_groups, project.policies.certificate()) == (8, None)

    call(project, range(1, 41))
    call(project, [one for one in range(41, 105) if one % 4 != 3])
    call(project, range(43, 105, 4), suggested="harvest")
    assert project.policies.certify(0.95).outcome == "certified"
    made = project.policies.certificate()
    assert made["counts"]["safe"] == 0 < made["counts"]["unjudged_accepted"]
    assert "before: 1." in made["small_print"][-1]


def test_audits_break_a_certificate_when_the_photos_change(tmp_path):
    settings = "[review]\naudit_share = 1.0"
    project = judged_project(tmp_path, [ORDINARY] * 10, [ORDINARY] * 15, settings)
    call(project)
    project.policies.certify(risk=0.2)
    project.score(draw_photos(tmp_path / "new", [("fooling",)] * 6, 900))
    audits = [Grade(fruit=one, attribute="call", level="skip") for one in queued(project)]
    save(project, "Ben", audits[0])
    assert project.policies.certificate()["audit"]["finding"] == "undecided"
    save(project, "Ben", *audits[1:])
    with pytest.raises(PunnetError, match="reaches for 6 of 6 audited"):
        project.decide("certified")
    assert project.policies.certify(risk=0.2).outcome == "out-of-reach"
    # These are the very fruit that come back for going against the gate.
    for upheld, item in enumerate(project.review.take("Rita", 6)):
        rule(project, item.fruit.id, "skip" if upheld else "harvest")
    assert project.policies.certificate()["audit"]["accepted"] == 6


def test_a_certificate_keeps_upheld_calls_and_goes_with_withdrawn_ones(tmp_path):
    project = judged_project(tmp_path, [ORDINARY] * 10, [ORDINARY] * 15)
    call(project, range(1, 41), "Ana")
    call(project, range(41, 101))
    rule(project, 41, "harvest", gate="skip")
    rule(project, 42, "skip")
    rule(project, 3, "skip")
    assert project.review.exceptions()["fruit_id"].tolist() == [3]
    project.policies.certify(risk=0.2)
    counts = project.policies.certificate()["counts"]
    assert (counts["safe"], counts["unjudged_accepted"]) == (29, 1)
    assert any("chosen on these photos" in note for note in project.evaluate("test")["notes"])
    project.reverts.revert(Target(author="Ben"), "Admin")
    with pytest.raises(PunnetError, match=r"lapsed: judgements .* were reverted"):
        project.decide("certified")
    assert "has been withdrawn" in project.policies.certify(risk=0.2).summary
    assert project.policies.certificate() is None


def test_a_new_occlusion_level_leaves_the_proxys_truth_alone(tmp_path):
    def truths():
        (photo,) = project.labels().photos
        return truth_of(photo, "proxy", project.settings).tolist()

    project = judged_project(tmp_path, val=[ORDINARY])
    assert truths() == [SAFE, SAFE, UNSAFE, UNSAFE]
    project.levels.add("occlusion", "Trace", after="Clear")
    assert truths() == [SAFE, SAFE, UNSAFE, UNSAFE]


def test_a_proxy_certificate_lapses_with_the_proxys_level(tmp_path):
    project = judged_project(tmp_path, [ORDINARY] * 10, [ORDINARY] * 15)
    assert project.policies.certify(0.2, truth="proxy").outcome == "certified"
    toml = project.folder / "punnet.toml"
    toml.write_bytes(toml.read_bytes().replace(b'proxy_occlusion = "1"', b'proxy_occlusion = "0"'))
    with pytest.raises(PunnetError, match="level that counts as safe has changed"):
        project.decide("certified")


def test_the_lab_pictures_no_photo_with_an_open_audit(tmp_path):
    project = judged_project(tmp_path, settings="[review]\naudit_share = 1.0")
    project.score(draw_photos(tmp_path / "new", [("partly",)], 900))
    assert project.policies.lab.compare(EFFICIENCY, SAFETY)["gained"]["examples"] == []
    save(project, "Ben", Grade(fruit=queued(project)[0], attribute="call", level="skip"))
    assert len(project.policies.lab.compare(EFFICIENCY, SAFETY)["gained"]["examples"]) == 1


def test_a_short_sample_is_drawn_from_the_pool(tmp_path):
    project = judged_project(tmp_path, [ORDINARY] * 10)
    project.import_(draw_photos(tmp_path / "pool", [ORDINARY] * 20, 100))
    owed = int(30 * project.settings.splits.test)
    for _ in range(2):
        summary = project.policies.certify(0.2, truth="proxy").summary
        assert f"the {owed} that wait in the Editor; add {15 - owed} photos" in summary
    first = project.work.take_photos("Ana", owed)
    assert [project.photo(task.photo).split for task in first] == ["test"] * owed


def test_the_lab_keeps_to_val_and_shows_only_what_is_judged(tmp_path):
    project = judged_project(tmp_path, val=[ORDINARY] * 2, test=[ORDINARY])
    lab = project.policies.lab
    assert lab.refresh()["unscored_val"] == 2
    project.evaluate("val")
    project.score([draw_photos(tmp_path / "new", [("partly",) * 3], 900), tmp_path / "from-3"])
    call(project, [1, 2, 3])
    assert lab.refresh().items() >= {"val": 8, "scored": 3, "unscored_val": 0}.items()
    scored = lab.compare(EFFICIENCY, SAFETY)
    assert (scored["policy"]["counts"], scored["baseline"]["counts"]) == (
        [4, 0, 0, 4],
        [2, 2, 0, 4],
    )
    assert (scored["gained"]["count"], scored["lost"]["count"]) == (3, 0)
    lost = lab.compare(SAFETY, EFFICIENCY, "calls", "val")["lost"]
    shown = {"photo": 1, "xyxy": [64, 0, 96, 32], "reasons": ("occluded",), "safe": True}
    assert lost == {"count": 2, "examples": [shown]}
    assert lab.compare(lab.suggest(0), SAFETY)["policy"]["counts"] == [4, 0, 0, 4]
    project.change_settings({"gate.min_scale": 0.9})
    project.evaluate("val")
    with pytest.raises(PunnetError, match="No policy reaches for any"):
        lab.suggest(0.5, "calls")
