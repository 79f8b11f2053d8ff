"""Who gets in, over HTTP."""

import re

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from sqlalchemy import update

from punnet import Project
from punnet.annotate.app import STATIC, create_app
from punnet.db.tables import sessions
from tests.projects import scene_project

HOME = "http://localhost:7860"
PASSWORD = "long enough"
OPEN = {"/login", "/logout", "/punnet/app.css", "/punnet/login.css", "/punnet/login.js"}


@pytest.fixture(scope="module")
def solo(tmp_path_factory):
    return create_app(scene_project(tmp_path_factory.mktemp("solo"), photos=0))


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    project = scene_project(tmp_path_factory.mktemp("team"), photos=1)
    project.accounts.add("Ana", PASSWORD)
    return create_app(project)


def visitor(app, url=HOME, **options):
    return TestClient(app, url, follow_redirects=False, **options)


def sign_in(client, name, password=PASSWORD):
    return client.post("/login", data={"name": name, "password": password})


def routes_of(app):
    """Every (method, path) of an app and those mounted in it, with 1 for each parameter."""
    for route in iter_route_contexts(app.routes):
        if getattr(route, "methods", None):
            yield from ((method, re.sub(r"\{.*?\}", "1", route.path)) for method in route.methods)
        elif hasattr(route.app, "routes"):
            yield from routes_of(route.app)
        else:
            yield from (("GET", f"/punnet/{f.relative_to(STATIC)}") for f in STATIC.rglob("*.*"))


def events_of(app):
    """Every Gradio event that reaches the server."""
    return [one for one in app.routes[-1].app.get_blocks().fns.values() if one.fn]


def send(client, event, data=None):
    """By default, with its inputs as they are when the page loads."""
    data = data or [one.value for one in event.inputs]
    asked = {"fn_index": event._id, "session_hash": "test", "data": data}
    return client.post("/gradio_api/run/predict", json=asked)


def test_every_route_is_closed_to_strangers_and_other_sites(team):
    routes = set(routes_of(team))
    assert {
        ("POST", "/api/edits"),
        ("POST", "/gradio_api/upload"),
        ("GET", "/punnet/api.js"),
    } < routes
    stranger, member = visitor(team, cookies={"punnet_name": "Ana"}), visitor(team)
    sign_in(member, "Ana")
    with stranger, member:
        for method, path in routes:
            if path not in OPEN:
                status = stranger.request(method, path).status_code
                assert status == (303 if path == "/" else 401), (method, path)
            if (method, path) not in {("GET", "/"), ("GET", "/login")}:
                answer = member.request(method, path, headers={"Sec-Fetch-Site": "same-site"})
                assert answer.status_code == 403, (method, path)
        assert {stranger.get(path).status_code for path in OPEN - {"/logout"}} == {200}


def test_a_name_is_all_that_loopback_asks(solo):
    client = visitor(solo)
    assert client.get("/").headers["location"] == "/login"
    assert client.post("/login", data={"name": " "}).status_code == 400
    client.post("/login", data={"name": ' "Zoë";  50% '})
    session = client.get("/api/session").json()
    assert (session["name"], session["role"]) == ('"Zoë"; 50%', "admin")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "[::1]:80"}, 200),
        ({"Origin": HOME}, 200),
        ({"Host": "rebound.example:7860"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"X-Forwarded-For": "192.0.2.1"}, 403),
        ({"Origin": "http://localhost:7861"}, 403),
        ({"Origin": "null"}, 403),
        ({"Referer": "http://localhost:7861/"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_without_accounts_only_this_computer_and_site_get_in(solo, headers, status):
    client = visitor(solo, cookies={"punnet_name": "Ana"})
    assert client.get("/api/session", headers=headers).status_code == status


def test_answers_cannot_be_shared_framed_or_stale(solo):
    client = visitor(solo, cookies={"punnet_name": "Ana"})
    page = client.get("/", headers={"Origin": "http://localhost:7861"})
    assert page.status_code == 200
    assert not [name for name in page.headers if name.startswith("access-control")]
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    module = client.get("/punnet/api.js").headers
    assert "no-cache" in module["cache-control"]
    assert (
        client.get("/punnet/api.js", headers={"If-None-Match": module["etag"]}).status_code == 304
    )


@pytest.mark.parametrize(
    ("path", "limit"),
    [("/login", 2**14), ("/api/edits", 2**25), ("/gradio_api/queue/join", 2**25)],
)
def test_large_bodies_are_refused_announced_or_not(solo, path, limit):
    client = visitor(solo, cookies={"punnet_name": "Ana"})
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert client.post(path, headers={"Content-Length": str(limit + 1)}).status_code == 413
    assert client.post(path, content=iter([b"a" * (limit + 1)]), headers=form).status_code == 413


def test_an_uploaded_file_has_its_own_limit(solo):
    client = visitor(solo, cookies={"punnet_name": "Ana"})
    upload = f"/api/uploads/{client.post('/api/uploads').json()}"

    def status(step, size):
        announced = {"Content-Length": str(size)}
        return client.post(
            f"{upload}/{step}?name=a.jpg", content="a", headers=announced
        ).status_code

    assert status("files", 2**31 + 1) == status("import", 2**25 + 1) == 413
    assert status("files", 2**31) == 200


def test_roles_apply_at_once_and_sessions_end(team):
    project, client = team.state.project, visitor(team)
    accounts = Project(project.folder).accounts  # as `punnet user` would
    accounts.add("Ben", PASSWORD)

    def rule():
        change = {"kind": "grade", "fruit": 1, "attribute": "ripeness", "level": "ripe"}
        edits = [{"key": "ruling", "ruling": True, "changes": [change]}]
        delivery = {"project": project.space.id, "author": "Ben", "edits": edits}
        return client.post("/api/edits", json=delivery).json()[0]["status"]

    def expire():
        with project.space.db.write() as db:
            db.execute(update(sessions).values(expires=1))

    sign_in(client, "BEN")
    assert rule() == "refused"
    accounts.set_role("Ben", "reviewer")
    assert rule() == "saved"
    for end in (
        lambda: client.post("/logout"),
        expire,
        lambda: accounts.set_password("Ben", PASSWORD),
        lambda: accounts.remove("Ben"),
    ):
        sign_in(client, "Ben")
        kept = visitor(team, cookies=dict(client.cookies))
        assert kept.get("/api/session").status_code == 200
        end()
        assert kept.get("/api/session").status_code == 401
    assert project.photo(1).fruit[0].grades["ripeness"].level == "ripe"


def test_a_person_changes_their_own_password_by_giving_the_old_one(team):
    team.state.project.accounts.add("Cy", PASSWORD)
    client, elsewhere = visitor(team), visitor(team)
    sign_in(client, "Cy")
    sign_in(elsewhere, "Cy")

    def change(old, again):
        return client.post("/password", data={"password": old, "new": "a new one", "again": again})

    assert "is wrong" in change("a guess", "a new one").text
    assert "differ" in change(PASSWORD, "a slip").text
    assert change(PASSWORD, "a new one").status_code == 303
    assert [one.get("/api/session").status_code for one in (client, elsewhere)] == [200, 401]
    assert sign_in(elsewhere, "Cy", "a new one").status_code == 303


def test_guessing_is_slowed_alike_for_real_and_unknown_names(team):
    guesser, pages = visitor(team, client=("192.0.2.1", 1)), []
    for name in ("Ana", "Nobody"):
        answers = [sign_in(guesser, name, "a guess") for _ in range(5)]
        answers.append(sign_in(guesser, name.upper()))
        assert [answer.status_code for answer in answers] == [401] * 5 + [429]
        pages.append(answers[0].text.replace(name, ""))
    assert pages[0] == pages[1]
    assert sign_in(visitor(team), "Ana").status_code == 303


def test_projects_keep_their_own_sessions_and_a_public_one_never_unlocks(team, tmp_path):
    project = scene_project(tmp_path, photos=0)
    project.accounts.add("Ana", PASSWORD)
    first, second = visitor(team), visitor(create_app(project, public=True))
    sign_in(first, "Ana")
    second.cookies = {**first.cookies, "punnet_name": "Ana"}
    assert second.get("/api/session").status_code == 401
    assert set(sign_in(second, "Ana").cookies).isdisjoint(first.cookies)
    project.accounts.remove("Ana")
    assert second.get("/api/session").status_code == 401
