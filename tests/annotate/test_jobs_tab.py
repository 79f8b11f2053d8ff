from zipfile import ZipFile

from playwright.sync_api import expect

from punnet.core.progress import Progress
from punnet.platform.jobs.progress import Journal
from tests.platform.jobs.waiting import until
from tests.projects import write_scenes

SLOW = {"timeout": 90_000}


def download(page, name):
    link = page.get_by_role("link", name=f"Download the {name}")
    link.wait_for(**SLOW)
    with page.expect_download() as started:
        link.click()
    return started.value.path()


def test_train_cancel_and_export(visit, trained_project, tmp_path):
    project = trained_project
    write_scenes(tmp_path / "own", [30], width=320, height=256)
    project.import_(tmp_path / "own")
    page = visit(project, "jobs")
    tab, details = page.locator("#tab-jobs"), page.locator("#pn-jobs .pn-job").first
    expect(tab).to_contain_text("No jobs yet")

    tab.get_by_role("checkbox", name="detector").uncheck()
    tab.get_by_label("Minutes").fill("45")
    tab.get_by_role("button", name="Train", exact=True).click()
    (job,) = until(project.jobs.all)
    try:
        expect(details).to_contain_text("Running · occlusion, ripeness, 45 min")
        tab.get_by_role("button", name="Train", exact=True).click()
        expect(page.get_by_text("Job 1 is already training")).to_be_visible()
        # Reports arrive while a button has the focus, which it must keep.
        details.get_by_role("button", name="Cancel").focus()
        for done, loss in ((0.5, 2.0), (1, 1.5)):
            Journal(job.folder).write(Progress("Trying", done, 1, {"loss": loss}))
        expect(details.get_by_role("img", name="Trying: loss, now 1.50")).to_be_visible()
        page.keyboard.press("Enter")
        expect(details.get_by_role("button", name="Resume")).to_be_visible()
    finally:
        if project.jobs.get(1).state == "running":
            project.jobs.cancel(1)

    tab.get_by_label("yolo").check()
    tab.get_by_role("button", name="Export", exact=True).click()
    with ZipFile(download(page, "export")) as export:
        assert export.testzip() is None
        assert {"data.yaml", "images/test/scene-017.jpg"} < set(export.namelist())
    expect(tab.get_by_role("navigation").get_by_role("button")).to_have_count(2)
