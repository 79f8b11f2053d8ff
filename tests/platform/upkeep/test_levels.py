import pytest

from punnet import Project, PunnetError
from punnet.core.edits import AddFruit, Edit, Grade
from punnet.core.settings.gate import Policy
from punnet.db.tables import policies
from punnet.decision.harvest.gate import HarvestGate
from tests.exact_models import colour_grader
from tests.projects import save, scene_project, write_scenes


@pytest.fixture
def project(tmp_path):
    """Three ripe fruit, with occlusion 0, 1 and 2."""
    project = scene_project(tmp_path, 0)
    write_scenes(tmp_path / "in", [0], width=128, height=96)
    project.import_(tmp_path / "in", split="train")
    for n in range(3):
        box = AddFruit(fruit=str(n), photo=1, xyxy=(40 * n, 0, 40 * n + 30, 30))
        ripe = Grade(fruit=str(n), attribute="ripeness", level="ripe")
        save(project, "Ana", box, ripe, occlusion(n, str(n)))
    return project


def occlusion(fruit, level):
    return Grade(fruit=str(fruit), attribute="occlusion", level=level)


def harvested(project):
    """Which fruit each published policy harvests."""
    tables = (project.decide(name) for name in ("safety-first", "efficiency-first"))
    return [[n for n, call in enumerate(one["decision"]) if call == "harvest"] for one in tables]


def edit_by_hand(project, *pairs):
    toml = project.folder / "punnet.toml"
    text = toml.read_text(encoding="utf-8")
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    toml.write_text(text, encoding="utf-8")


def count_by_position(project):
    """As the presets once wrote the policies."""
    pairs = [(f'max_occlusion = "{n}"', f"max_occlusion = {n}") for n in (0, 1)]
    edit_by_hand(project, ('proxy_occlusion = "1"', ""), *pairs)


def test_renaming_keeps_comments_labels_and_the_old_name(project):
    toml = project.folder / "punnet.toml"
    before = toml.read_text(encoding="utf-8").splitlines()
    assert not project.levels.rename("occlusion", "minor", "Partly", dry_run=True).done
    assert toml.read_text(encoding="utf-8").splitlines() == before
    project.levels.rename("occlusion", "minor", 'Partly "é"')
    assert set(before) - set(toml.read_text(encoding="utf-8").splitlines()) == {'name = "Minor"'}
    assert project.settings.attributes["occlusion"].find("Minor").name == 'Partly "é"'
    assert harvested(project) == [[0], [0, 1]]
    with pytest.raises(PunnetError, match="already taken"):
        project.levels.rename("occlusion", "1", "severe")


@pytest.mark.parametrize("place", [{"first": True}, {"after": "Clear"}, {"after": "1"}, {}])
def test_adding_a_level_changes_no_decision_even_in_a_running_server(project, place):
    count_by_position(project)
    project.policies.save("own", Policy(max_occlusion=1))
    server, snapshot = Project(project.folder), project.snapshots.freeze()
    grader = colour_grader(project.folder.parent / "grader", "occlusion", ("0", "1", "2"))
    project.models.add(grader, snapshot, None, "provisional", "")
    change = project.levels.add("occlusion", "Trace hidden", **place)
    assert "goes out of use" in change.effects[-1]
    listed = [(one.thresholds.max_occlusion, one.refusal) for one in server.policies.all()]
    assert listed == [("0", None), ("1", None), ("1", None)]
    assert server.decide("own")["decision"].tolist() == ["harvest", "harvest", "skip"]
    assert HarvestGate.of_proxy(server.settings).policy.max_occlusion == "1"
    assert harvested(server) == harvested(Project(project.folder)) == [[0], [0, 1]]
    assert (server.models.current(), server.settings.training.hidden_shares) == ({}, ())
    assert server.snapshots.load(snapshot).attributes["occlusion"].ids == ("0", "1", "2")
    save(server, "Ana", occlusion(2, "trace-hidden"))


@pytest.mark.parametrize(("into", "counts"), [("2", {"0": 1, "2": 2}), (None, {"0": 1, "2": 1})])
def test_a_retired_level_is_merged_or_asked_again_and_can_come_back(project, into, counts):
    project.levels.retire("occlusion", "Minor", into)
    assert project.status().levels["occlusion"] == counts
    assert harvested(project) == [[0], [0]]
    (late,) = project.save("Ana", [Edit(changes=[occlusion(1, "1")])])  # given offline
    assert (late.status, "was retired" in late.message) == ("saved", True)
    assert "1" in [event.value for event in project.history.of_photo(1, "Ana").fruit[1].events]
    assert project.upkeep.check().problems == []
    project.levels.add("occlusion", "Minor", after="Clear")
    assert project.status().levels["occlusion"] == {"0": 1, "1": 1, "2": 1}
    assert project.upkeep.check().problems == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("occlusion", "2", "1"), "efficiency-first accepts 'Minor' but not 'Severe'"),
        (("occlusion", "0", "1"), "only level that safety-first accepts"),
        (("ripeness", "half", "ripe"), "to pick' accepts"),
        (("ripeness", "ripe", None), "only level that may be picked"),
    ],
)
def test_a_retirement_that_would_loosen_or_empty_the_gate_is_refused(project, change, cause):
    with pytest.raises(PunnetError, match=cause):
        project.levels.retire(*change)


def test_losing_the_ripeness_labels_or_their_attribute_harvests_nothing(project):
    edit_by_hand(project, ('ripe = ["ripe"]', 'ripe = ["half"]'))
    project.levels.retire("ripeness", "ripe")
    assert harvested(project) == [[], []]
    edit_by_hand(project, ("attributes.ripeness", "attributes.maturity"))
    assert harvested(Project(project.folder)) == [[], []]


def test_a_saved_policy_follows_its_levels_and_lapses_rather_than_loosen(project):
    def saved():
        return [(one.thresholds.max_occlusion, one.refusal) for one in project.policies.all()[2:]]

    with project.space.db.write() as db:  # Earlier releases stored the position.
        stored = {"policy": {"max_occlusion": 1}, "occlusion": ["0", "1", "2"]}
        db.execute(policies.insert(), {"name": "own", "thresholds": stored, "author_id": 1})
    project.levels.add("occlusion", "Trace", after="Clear")
    project.policies.save("own", project.policies.all()[2].thresholds)
    assert saved() == [("1", None)]
    project.levels.retire("occlusion", "Minor", "Severe")
    assert saved() == [("trace", None)]
    project.levels.add("occlusion", "Minor", after="Severe")
    assert saved() == [("trace", None)]

    project.policies.save("own", Policy(max_occlusion="2"))
    assert "'own' lapses" in project.levels.retire("occlusion", "Minor", "Severe").effects[-1]
    with pytest.raises(PunnetError, match="merged into one that it accepts"):
        project.decide("own")
    with pytest.raises(PunnetError, match="no level 'Gone'"):
        project.policies.save("own", Policy(max_occlusion="Gone"))


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([('id = "1"', 'id = "minor"')], "level '1'"),
        ([('id = "0"', 'id = "x"'), ('id = "2"', 'id = "0"'), ('id = "x"', 'id = "2"')], "moved"),
        ([('id = "1"', 'id="x"\nname="X"\n[[attributes.occlusion.levels]]\nid = "1"')], "moved"),
    ],
)
def test_a_hand_edit_that_would_change_decisions_is_refused(project, pairs, cause):
    count_by_position(project)
    edit_by_hand(project, *pairs)
    with pytest.raises(PunnetError, match=cause):
        Project(project.folder)
    with pytest.raises(PunnetError, match=cause):
        project.decide()
    assert project.status().levels["occlusion"] == {"0": 1, "1": 1, "2": 1}


def test_an_open_project_reads_the_file_as_it_stands(project):
    edit_by_hand(project, ("min_scale = 0.005", "min_scale = 0.5"))
    assert (project.settings.gate.min_scale, harvested(project)) == (0.5, [[], []])
    with (project.folder / "punnet.toml").open("a") as toml:
        toml.write('\n[attributes.rot]\nlevels = [{id="no", name="No"}, {id="yes", name="Yes"}]')
    save(project, "Ana", Grade(fruit="0", attribute="rot", level="yes"))
    assert project.status().levels["rot"] == {"no": 0, "yes": 1}

    edit_by_hand(project, ('id="yes", name="Yes"', 'id="some", name="Some"'))
    save(project, "Ana", Grade(fruit="1", attribute="rot", level="yes"))
    assert "level 'yes'" in project.status().warnings[0]
    assert [problem.source for problem in project.upkeep.check().problems] == ["punnet.toml"]
    edit_by_hand(project, ('id="some"', 'id="yes"'))
    assert project.status().warnings == []


def test_an_unused_id_may_be_edited_by_hand(project):
    edit_by_hand(project, ('id = "half"', 'id = "partly"'))
    assert "partly" in Project(project.folder).status().levels["ripeness"]


@pytest.mark.parametrize("committed", [True, False])
def test_a_change_killed_before_its_file_was_swapped_is_whole_or_absent(project, committed):
    toml, draft = project.folder / "punnet.toml", project.folder / ".punnet.toml.next"
    old = toml.read_bytes()
    if committed:
        project.levels.add("occlusion", "Trace", first=True)
        toml.replace(draft)
        toml.write_bytes(old)
    else:
        draft.write_bytes(old.replace(b'id = "0"', b'id = "trace"'))
    reopened = Project(project.folder)
    assert ("trace" in reopened.settings.attributes["occlusion"].ids) == committed
    assert harvested(reopened) == [[0], [0, 1]]
    assert not draft.exists()


def test_inline_levels_and_default_policies_are_edited_too(project):
    (project.folder / "punnet.toml").write_bytes(
        b'\xef\xbb\xbfcrop = "tomato"\r\n[attributes]\r\n'
        b'occlusion.levels = [{id=0, name="a"}, {id=1, name="b"}, {id=2, name="c"}]\r\n'
        b'ripeness.levels = [{id="unripe", name="u"}, {id="ripe", name="r"}]\r\n'
        b"[gate]\r\nmin_scale = 0\r\n"
    )
    project.levels.add("occlusion", "Trace", first=True)
    project.levels.retire("occlusion", "b", "c")
    assert harvested(Project(project.folder)) == [[0], [0]]
