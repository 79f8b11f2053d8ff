import pytest
from playwright.sync_api import expect

from punnet.annotate.screens.learning import verdict
from punnet.core.edits import SetComplete
from punnet.platform.modelling.quality import how_good
from tests.annotate.driving import go
from tests.projects import save
from tests.training.detectors.test_adopt import ultralytics_file


def test_own_weights_choosing_rolling_back_and_snapshots(visit, trained_project, tmp_path):
    project = trained_project
    trained = project.models.current()["detector"]
    save(project, "Ana", SetComplete(photo=1, value=False))
    project.snapshots.freeze()
    ultralytics_file(tmp_path / "<b>best.pt", "yolo11n.yaml", 1)
    page = visit(project, "models")
    tab = page.locator("#tab-models")

    grader = project.models.current()["occlusion"]
    tab.get_by_role("navigation").get_by_role("button", name=f"Model {grader.id}").click()
    page.reload()
    expect(tab).to_contain_text(how_good(grader.card, project.settings).summary)
    expect(tab).to_contain_text(
        f"{grader.card.metrics['test']['figures']['macro_f1']['value']:.3f}"
    )
    counts = [str(count) for row in grader.card.metrics["val"]["confusion"] for count in row]
    expect(tab.locator(".pn-confusion").first.locator("td")).to_have_text(counts)

    go(page, "learning")
    expect(page.get_by_role("row", name="photos reopened")).to_contain_text("1")
    page.go_back()
    expect(tab).to_contain_text(f"Occlusion, model {grader.id}")

    tab.locator("#pn-models input").set_input_files(tmp_path / "<b>best.pt")
    page.locator("#tab-jobs").get_by_role("button", name="Detector 4").click(timeout=120_000)
    expect(tab).to_contain_text("<b>best.pt (SHA-256")
    expect(tab).to_contain_text("It has not learnt enough")
    expect(tab).to_contain_text(f"Model {trained.id} stays in use")
    tab.get_by_role("button", name="Use this model").click()
    expect(tab).to_contain_text("Chosen by hand")
    expect(tab).to_contain_text("It has not learnt enough")
    assert project.models.current()["detector"].id == 4
    tab.get_by_role("button", name=f"Roll back to model {trained.id}").click()
    expect(tab).to_contain_text("Rolled back from model 4")
    expect(tab).to_contain_text(trained.first_why[-30:])
    expect(tab.get_by_role("button", name="Roll back")).to_have_count(0)
    assert project.models.current()["detector"].id == trained.id
    assert page.request.post(page.url.split("#")[0] + "api/models/4/roll-back").status == 400
    tab.get_by_role("navigation").get_by_role("button", name="Model 4").click()

    tab.locator(".pn-example").first.click()
    expect(page.locator("#tab-editor")).to_contain_text("scene-01")


@pytest.mark.parametrize(
    ("curve", "says"),
    [
        ([], "too little"),
        ([(20, 0.5)], "too little"),
        ([(20, 0.7), (40, 0.5), (80, 0.6)], "still pay: from 40 to 80 grades"),
        ([(20, 0.2), (40, 0.6), (80, 0.61)], "add little"),
    ],
)
def test_the_verdict_rests_on_the_last_doubling(curve, says):
    assert says in verdict(curve)
