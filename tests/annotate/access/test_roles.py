"""The least role of every route and Gradio event. A new one fails here until it is listed."""

import pytest

from punnet.platform.team.accounts import ROLES
from tests.annotate.access.test_guard import events_of, routes_of, send
from tests.annotate.test_job_routes import team_of
from tests.projects import scene_project

ROUTES = {
    "annotator": """
        home
        session places edits photos/1/picture photos/1/crop gallery gallery/status gallery/1/history
        editor/take editor/embed editor/photos/1 editor/photos/1/open editor/photos/1/sam
        editor/photos/1/segment editor/photos/1/masks editor/fruit/1/dismiss-mask
        grade/take grade/left grade/notice grid/take grid/find grid/examples grid/authors
        grid/take-photos editor/photos/1/suggest
        uploads uploads/limits uploads/1/files uploads/1/abandon uploads/1/import
        jobs jobs/1 models policies GET:policies/certificate evaluation/1/report
        scores scores/pictures/1 scores/1/summary scores/1/photos scores/1/report openapi.json
        scores/1/videos scores/1/videos/1 scores/1/videos/1/copy scores/rows scores/rows/file
        thin/removals thin/settings thin/photos thin/photos/1 thin/photos/1/sheet
        thin/photos/1/outline sites GET:sites/checks/1""",
    "reviewer": """
        editor/masks review/take review/count uploads/1/score scores/unlabelled jobs/1/cancel
        jobs/1/samples
        jobs/1/resume jobs/1/downloads/1 models/1/use models/1/roll-back models/fast-form
        models/1/repeat
        jobs/1/confirm jobs/1/discard gallery/remove gallery/restore
        duplicates duplicates/separate review/suspects review/reasons review/overruled
        review/fruit/1/probabilities review/fruit/1/heat review/fruit/1/lookalikes
        evaluation/1 policies/save policies/delete policies/lab policies/lab/compare
        policies/lab/suggest policies/certificate policies/certificate/withdraw-queued
        score scores/1/table scores/1/name thin/plan uploads/1/thin
        sites/rename sites/smallest sites/move sites/checks/1 sites/adapt""",
    "admin": """
        uploads/1/adopt scores/folder upkeep/backups/1""",
}
# Letting these through would start a job, or load SAM. Their screens' tests do that.
COSTLY = """
    editor/masks editor/photos/1/sam editor/photos/1/suggest
    review/suspects models/fast-form thin/plan"""
EVENTS = {
    "annotator": """
        offer_training offer_attributes offer_snapshots compare_snapshots announce_curve
        draw_curve open_evaluation show_evaluation""",
    "reviewer": """
        train offer_exports export evaluate show_team show_settings count_too_small show_levels
        show_upkeep show_backups show_reverts check""",
    "admin": """
        save_settings save_limit choose_change preview_level change_level save_question
        add_attribute remove_attribute back_up ask_revert preview_revert revert show_people
        add_account change_role reset_password remove_account make_token revoke_token""",
}


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    return team_of(scene_project(tmp_path_factory.mktemp("roles"), 0))


def test_every_route_has_its_role(team):
    least = {path: role for role, paths in ROUTES.items() for path in paths.split()}
    routes = {route for route in routes_of(team[0].app) if route[1].startswith("/api/")}
    assert {path for _, path in routes} == {f"/api/{n.removeprefix('GET:')}" for n in least}
    for method, path in routes:
        name = path.removeprefix("/api/")
        rank = ROLES.index(least.get(f"{method}:{name}") or least[name])
        for client in team[:rank]:
            assert client.request(method, path).status_code == 403, path
        if name not in COSTLY.split():
            assert team[rank].request(method, path).status_code not in (401, 403), path


def test_every_gradio_event_has_its_role(team):
    least = {name: role for role, names in EVENTS.items() for name in names.split()}
    events = events_of(team[0].app)
    assert {event.name for event in events} == set(least)
    for event in events:
        role = least[event.name]
        for client in team[: ROLES.index(role)]:
            assert f"needs the {role} role" in send(client, event).text, event.name
        if event.name.startswith("show_") and not event.inputs:
            assert send(team[ROLES.index(role)], event).status_code == 200, event.name
    assert team[0].app.state.project.jobs.all() == []
