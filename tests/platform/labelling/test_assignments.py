import random
import time

from punnet.core.edits import Grade, SetComplete
from punnet.db.photos import form_scene
from punnet.decision.selection import Pick
from punnet.platform.labelling.grid import CropFilter
from punnet.platform.live.advice import Advice
from tests.exact_models import colour_grader
from tests.judged_project import use
from tests.projects import box_photo, save, scene_project, write_scenes


def take(project, author, count=100, keep=()):
    return [task.fruit.id for task in project.work.take_fruit(author, "occlusion", count, keep)]


def test_people_never_hold_the_same_fruit(tmp_path):
    project = scene_project(tmp_path, 2)
    first, second = take(project, "A", 3), take(project, "B", 3)
    more = take(project, "A", 2, keep=first)
    rest = take(project, "C")
    assert sorted(first + second + more + rest) == list(range(1, project.status().fruit + 1))
    take(project, "B", 0)
    assert take(project, "D") == second


def test_a_lease_lapses(tmp_path):
    project = scene_project(tmp_path, 1, settings="[team]\nlease_minutes = 0.0001")
    first = take(project, "A")
    time.sleep(0.01)
    assert take(project, "B") == first != []


def test_a_second_opinion_is_blind_and_from_one_other_person(tmp_path):
    project = scene_project(tmp_path, 1, settings="[team]\nsecond_opinions = 1")
    everything = take(project, "A")
    save(project, "A", *(Grade(fruit=one, attribute="occlusion", level="0") for one in everything))
    assert take(project, "A") == []
    second = project.work.take_fruit("B", "occlusion", 100)
    assert [task.fruit.id for task in second] == everything
    assert all(task.blind and task.fruit.grades == {} for task in second)
    assert take(project, "C") == []


def test_photos_leave_the_pool_in_the_set_shares(tmp_path):
    project = scene_project(tmp_path, 21, boxed=False, split=None)
    (held,) = project.work.take_photos("B", 1)
    assert project.worksheets.open("A", held.photo).holder == "B"
    while tasks := project.work.take_photos("A", 1):
        assert tasks[0].photo != held.photo
        save(project, "A", SetComplete(photo=tasks[0].photo))
    assert project.status().splits == {"train": 15, "val": 3, "test": 3}


def test_held_out_photos_wait_for_a_model_to_judge(tmp_path):
    project = scene_project(tmp_path, 40, boxed=False, split=None)

    def splits(count, **how):
        tasks = project.work.take_photos("A", count, **how)
        save(project, "A", *(SetComplete(photo=task.photo) for task in tasks))
        return [project.photo(task.photo).split for task in tasks]

    assert splits(8) == ["train"] * 8
    use(project, colour_grader(tmp_path / "model", "occlusion", ("0", "1", "2"), (1, 0, 2)))
    assert splits(2, aided=True) == ["train"] * 2
    # Verify takes photos ahead. Those that it leaves untouched don't hold up val and test.
    project.work.take_photos("A", 3, aided=True)
    assert splits(11) == ["val"] * 5 + ["test"] * 5 + ["train"]
    assert splits(40, aided=True) == ["train"] * 17  # The last two are reserved.


def test_the_rest_of_a_picked_scene_comes_last(tmp_path):
    project = scene_project(tmp_path, 5, boxed=False, split=None)
    with project.space.db.write() as db:
        form_scene(db, [1, 2, 3])
    project.live.photo_picks = dict.fromkeys((2, 5, 4), Pick(0, "Liked"))
    first = [task.photo for task in project.work.take_photos("A", 2)]
    save(project, "A", *(SetComplete(photo=one) for one in first))
    later = [task.photo for task in project.work.take_photos("A", 9)]
    assert (first, later[0], sorted(later[1:])) == ([2, 5], 4, [1, 3])


def test_which_photos_are_held_out_does_not_depend_on_what_a_model_picks(tmp_path):
    def held_out(folder, liked):
        project = scene_project(folder, 21, boxed=False, split=None)
        project.live.photo_picks = dict.fromkeys(liked, Pick(0, "Liked"))
        while tasks := project.work.take_photos("A", 1):
            save(project, "A", SetComplete(photo=tasks[0].photo))
        return {one.name: one.split for one in project.labels().photos if one.split != "train"}

    assert held_out(tmp_path / "up", range(1, 22)) == held_out(tmp_path / "down", range(21, 0, -1))


def test_grading_one_attribute_gives_away_no_first_opinion_on_another(tmp_path):
    settings = "[team]\nsecond_opinions = 1"
    project = scene_project(tmp_path, 1, graded=["ripeness"], settings=settings)
    assert project.work.take_fruit("B", "occlusion", 1)[0].fruit.grades == {}
    save(project, "B", Grade(fruit=1, attribute="occlusion", level="0"))
    (crop,) = project.crops.find("B", CropFilter("occlusion")).crops
    assert list(crop.fruit.grades) == ["occlusion"]


def test_val_keeps_pace_with_the_picks_when_fruit_is_taken_one_at_a_time(tmp_path):
    project = scene_project(tmp_path, 1)
    picks = dict.fromkeys(take(project, "A"), "Picked")
    (fruit,) = write_scenes(tmp_path / "val", [9]).values()
    project.import_(tmp_path / "val", split="val")
    box_photo(project, 2, fruit, ())
    project.live._advice["occlusion"] = Advice(picks=picks)
    random.seed(0)
    from_val = sum(take(project, "A", 1)[0] not in picks for _ in range(100))
    assert 5 <= from_val <= 25


def test_a_lease_on_fruit_already_answered_does_not_block_the_second_opinion(tmp_path):
    project = scene_project(tmp_path, 1, settings="[team]\nsecond_opinions = 1")
    everything = take(project, "A")
    save(project, "A", Grade(fruit=everything[0], attribute="occlusion", level="0"))
    assert take(project, "B") == everything
    assert take(project, "C") == []
