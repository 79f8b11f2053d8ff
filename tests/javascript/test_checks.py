"""Each check of the JavaScript can fail, for a new file that nobody has listed anywhere."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.javascript.openapi import description
from tests.needs import unavailable

ROOT = Path(__file__).parents[2]
STATIC = "src/punnet/annotate/static"

MISTYPED = """import { get, post } from "./api.js";

const id = await post("jobs/1/confirm");
export const job = await get(`jobs/${id}`);
export const kept = [job.state, job.log.length];
export const renamedByTheServer = job.downloads;
export const missing = await get(`jobs/${id}/nothing`);
export const wrongMethod = await get("edits");
export const untyped = (value) => value;
"""


@pytest.fixture
def checkout(tmp_path):
    if not (shutil.which("npm") and (ROOT / "node_modules").exists()):
        unavailable("no Node, or `npm ci` has not been run")
    for name in ("package.json", "biome.jsonc", "tsconfig.json"):
        shutil.copy(ROOT / name, tmp_path)
    for folder in (STATIC, "tests/javascript"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")
    return tmp_path


def failure(folder, script, routes=None):
    command = ["npm", "run", "--silent", script]
    ran = subprocess.run(
        command, cwd=folder, input=json.dumps(routes), capture_output=True, text=True
    )
    assert ran.returncode != 0
    return ran.stdout + ran.stderr


@pytest.mark.slow
def test_biome_finds_faults_and_bad_layout(checkout):
    (checkout / STATIC / "new.js").write_text("const   unused = 1;\n")
    said = failure(checkout, "lint")
    assert re.search(r"new\.js\S* lint/correctness/noUnusedVariables", said)
    assert "new.js format" in said


@pytest.mark.slow
def test_the_type_check_follows_the_routes_as_they_are_now(checkout):
    (checkout / STATIC / "new.js").write_text(MISTYPED)
    (checkout / STATIC / "login.js").unlink()
    routes = description()
    fields = routes["components"]["schemas"]["JobDetail"]["properties"]
    fields["files"] = fields.pop("downloads")
    said = failure(checkout, "lint", routes)
    faults = re.findall(r"(\S+)\((\d+),\d+\): error", said)
    assert faults == [(f"{STATIC}/new.js", line) for line in "6789"]
    assert "login.js is gone" in said


@pytest.mark.slow
def test_the_node_tests_notice_edits_that_are_not_stored(checkout):
    outbox = checkout / STATIC / "outbox.js"
    outbox.write_text(outbox.read_text().replace("localStorage.setItem(item.slot, item.text);", ""))
    assert "✖ what a closed tab left" in failure(checkout, "test")


def test_the_lock_file_holds_no_download_address():
    packages = json.loads((ROOT / "package-lock.json").read_text(encoding="utf-8"))["packages"]
    assert len(packages) > 1
    assert [name for name, package in packages.items() if "resolved" in package] == []
