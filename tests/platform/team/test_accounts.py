from functools import partial

import pytest

from punnet import PunnetError
from punnet.platform.team.accounts import Person
from tests.projects import scene_project


def test_no_change_from_the_pages_leaves_a_project_without_an_admin(tmp_path):
    accounts = scene_project(tmp_path, 0).accounts
    refused = partial(pytest.raises, PunnetError, match="no admin")
    with refused():
        accounts.add("Bo", "long enough", "reviewer", keep_admin=True)
    assert not accounts.exist()
    for name in ("Ana", "Bo"):
        accounts.add(name, "long enough", "admin", keep_admin=True)
    accounts.set_role("Bo", "reviewer", keep_admin=True)
    with refused():
        accounts.set_role("Ana", "reviewer", keep_admin=True)
    with refused():
        accounts.remove("Ana", keep_admin=True)
    assert accounts.all() == [Person("Ana", "admin"), Person("Bo", "reviewer")]
