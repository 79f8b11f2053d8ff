from punnet.core.edits import AddFruit, Grade, SetBox, SetComplete, Undo
from tests.projects import save, scene_project


def boxed(tmp_path, settings=""):
    project = scene_project(tmp_path, 1, boxed=False, settings=settings)
    return project, save(project, "Ana", AddFruit(fruit="f", photo=1, xyxy=(0, 0, 9, 9)))


def test_every_entry_and_revision_is_told_in_order(tmp_path):
    project, added = boxed(tmp_path)
    graded = save(project, "Bo", Grade(fruit="f", attribute="occlusion", level="1", suggested="0"))
    save(project, "Ana", SetBox(fruit="f", value=(1, 1, 9, 9), parent=added), SetComplete(photo=1))
    save(project, "Bo", Undo(of=graded))
    save(
        project, "Cy", Grade(fruit="f", attribute="occlusion", level="2"), ruling=True, note="Leaf"
    )
    history = project.history.of_photo(1, "A stranger")
    assert [(event.subject, event.value) for event in history.events] == [("complete", True)]
    told = [
        (e.subject, e.value, e.suggested, e.author, e.source, e.note)
        for e in history.fruit[0].events
    ]
    assert told == [
        ("box", [0, 0, 9, 9], None, "Ana", "typed", ""),
        ("state", "confirmed", None, "Ana", "typed", ""),
        ("occlusion", "1", "0", "Bo", "typed", ""),
        ("box", [1, 1, 9, 9], None, "Ana", "typed", ""),
        ("occlusion", None, None, "Bo", "undo", ""),
        ("occlusion", "2", None, "Cy", "ruling", "Leaf"),
    ]


def test_a_redone_grade_is_told_with_its_level(tmp_path):
    project, _ = boxed(tmp_path)
    key = save(project, "Bo", Grade(fruit="f", attribute="occlusion", level="1"))
    for _ in range(3):
        key = save(project, "Bo", Undo(of=key))
    told = [(e.value, e.source) for e in project.history.of_photo(1, "Bo").fruit[0].events[2:]]
    assert told == [("1", "typed"), (None, "undo"), ("1", "redo"), (None, "undo")]


def test_answers_are_withheld_until_the_second_opinion_is_in(tmp_path):
    project, _ = boxed(tmp_path, "[team]\nsecond_opinions = 1")

    def seen_by(viewer):
        (fruit,) = project.history.of_photo(1, viewer).fruit
        return [e.value for e in fruit.events if e.subject == "occlusion"], fruit.withheld

    save(project, "Ana", Grade(fruit="f", attribute="occlusion", level="1"))
    assert seen_by("Ana") == (["1"], [])
    assert seen_by("Bo") == ([], ["occlusion"])
    save(project, "Bo", Grade(fruit="f", attribute="occlusion", level="2"))
    assert seen_by("Bo") == seen_by("Cy") == (["1", "2"], [])
