import re
from functools import partial

import pytest
from playwright.sync_api import expect

from punnet.core.progress import Progress
from punnet.platform.jobs.progress import Journal
from punnet.platform.jobs.tasks import TrainTask
from punnet.platform.modelling.retraining import Cycle
from punnet.training.loop import fit
from tests.annotate.driving import go
from tests.platform.jobs.waiting import until

SLOW = {"timeout": 120_000}
PHONE = {"width": 390, "height": 844}


def test_training_starts_under_models_and_is_followed_under_jobs(visit, trained_project):
    project = trained_project
    page = visit(project, "jobs")
    tab, details = page.locator("#tab-models"), page.locator("#pn-jobs .pn-job").first
    expect(page.locator("#tab-jobs")).to_contain_text("No jobs yet")

    go(page, "models")
    tab.get_by_role("checkbox", name="Detector").uncheck()
    tab.get_by_label("Minutes").fill("45")
    tab.get_by_role("button", name="Train", exact=True).click()
    (job,) = until(project.jobs.all)
    try:
        expect(tab.get_by_role("link", name="Job 1: Train")).to_be_visible()
        tab.get_by_role("button", name="Train", exact=True).click()
        expect(page.get_by_text("Job 1 is already training")).to_be_visible()
        tab.get_by_role("link", name="Job 1: Train").click()
        expect(details).to_contain_text("Running · occlusion, ripeness, 45 min")
        # Reports arrive while a button has the focus, which it must keep.
        details.get_by_role("button", name="Cancel").focus()
        for done, loss in ((0.5, 2.0), (1, 1.5)):
            Journal(job.folder).write(Progress("Trying", done, 1, {"loss": loss}, 44 * 60))
        expect(details.get_by_role("img", name="Trying: loss, now 1.50")).to_be_visible()
        expect(details).to_contain_text(re.compile(r"up to \d+ min left in all"))
        page.keyboard.press("Enter")
        expect(details.get_by_role("button", name="Resume")).to_be_visible()
    finally:
        if project.jobs.get(1).state == "running":
            project.jobs.cancel(1)
    go(page, "jobs?job=9")
    expect(page.locator("#tab-jobs")).to_contain_text("There is no job 9")


def test_training_resumes_from_the_middle_of_a_model(visit, trained_project, monkeypatch):
    def interrupt(progress):
        if progress.figures.get("step") == 3:
            raise KeyboardInterrupt

    # The first part runs here, where torch is loaded, and is saved at its third step. The clock
    # stands still for it, so that no machine is too slow to leave the model unfinished.
    project = trained_project
    monkeypatch.setattr(fit, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(fit, "REPORT_SECONDS", 0)
    monkeypatch.setattr(fit, "TrainingRun", partial(fit.TrainingRun, clock=lambda: 0.0))
    with pytest.raises(KeyboardInterrupt):
        project.jobs.run(TrainTask(cycle=Cycle(["ripeness"], minutes=0.02)), interrupt)

    page = visit(project, "jobs?job=1", viewport=PHONE)
    details = page.locator("#pn-jobs .pn-job").first
    expect(details.get_by_role("button", name="Resume")).to_be_in_viewport(ratio=1)
    details.get_by_role("button", name="Resume").click()
    expect(details).to_contain_text("Training ripeness carries on from step 3.", **SLOW)
    details.get_by_role("button", name="Ripeness 4").click(**SLOW)
    expect(page.get_by_role("heading", name="Ripeness, model 4")).to_be_visible()
    assert project.models.get(4).card.recipe["steps"] > 3
    assert page.locator("#tab-models").evaluate("tab => tab.scrollWidth <= tab.clientWidth")
