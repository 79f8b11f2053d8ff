import json
import shutil

from tests.cli.test_commands import punnet  # noqa: F401
from tests.platform.upkeep.test_upkeep import unpacked


def test_upkeep_commands_answer_in_text_and_in_json(punnet, tmp_path):  # noqa: F811
    for folder, flags in (("text", []), ("json", ["--json"])):
        project = unpacked("0001", tmp_path / folder)
        for words, key, said in (
            (["levels", project], "levels", "Half ripe"),
            (["levels", project, "add", "ripeness", "Over", "--dry-run"], "effects", "Nothing was"),
            (["levels", project, "rename", "occlusion", "1", "--to", "Part"], "done", "Done"),
            (["levels", project, "retire", "occlusion", "Part", "--into", "2"], "done", "Severe"),
            (["remove", project, "scene-003.jpg", "--as", "Ana"], "removed", "removed: 1"),
            (["remove", project], "removed", "scene-003.jpg"),
            (["remove", project, "#3", "--restore"], "restored", "restored: 1"),
            (["revert", project], "authors", "Bén"),
            (["revert", project, "--author", "bén", "--dry-run"], "changes", "1 boxes moved"),
            (["revert", project, "--author", "Bén", "--since", "2020-01-01"], "batch", "To undo"),
            (["policies", project, "--reach-only"], "reach_only", "at any ripeness"),
            (["backup", project, f"{folder}.zip"], "size", "Wrote"),
            (["restore", f"{folder}.zip", f"{folder}-restored"], "ok", "All is well"),
            (["check", f"{folder}-restored"], "ok", "All is well"),
        ):
            code, printed, _ = punnet(*words, *flags)
            assert code == 0, words
            assert json.loads(printed)[key] if flags else said in printed
    shutil.rmtree(project / "models")
    code, printed, _ = punnet("check", project, "--json")
    assert (code, json.loads(printed)["ok"]) == (1, False)
    next((tmp_path / "text" / "photos").rglob("*.jpg")).unlink()
    code, printed, _ = punnet("backup", tmp_path / "text")
    assert (code, "It is incomplete" in printed) == (1, True)
