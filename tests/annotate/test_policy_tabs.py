import re

from playwright.sync_api import Dialog, expect

from punnet.platform.jobs.tasks import CertifyTask
from tests.annotate.driving import go
from tests.judged_project import ORDINARY, judged_project

JOB = {"timeout": 90_000}


def test_setting_saving_and_certifying_a_policy(tmp_path, visit):
    project = judged_project(tmp_path, val=[ORDINARY] * 10, test=[ORDINARY] * 15)
    project.evaluate("val")
    project.jobs.run(CertifyTask(risk=0.2, confidence=0.9, truth="calls"))
    page = visit(project, "policy")
    tab = page.locator("#pn-policy")
    certificate = tab.get_by_role("complementary")

    expect(tab).to_contain_text(
        "Of 100 unsafe fruit, it would reach for 0. Of 100 safe fruit, it would reach for 50."
    )
    tab.get_by_label("How hidden").select_option(label="Clear or Minor")
    expect(tab).to_contain_text("Only this policy takes: 10")
    expect(tab.get_by_role("row", name="of 100 safe")).to_contain_text(
        "100 (20 of 20)50 (10 of 20)"
    )
    tab.get_by_label("How sure it must be").press("End")
    expect(page).to_have_url(re.compile("max_occlusion=1&min_clear=0.999"))
    page.reload()
    expect(tab.get_by_label("How sure it must be")).to_have_attribute("aria-valuetext", "99.9%")

    def saved():
        return project.policies.all()[-1].thresholds.min_clear

    tab.get_by_label("Name").fill("2027")
    tab.get_by_label("Name").press("Enter")
    expect(tab.get_by_label("Start from")).to_have_value("2027")
    tab.get_by_label("How sure it must be").press("Home")
    for answer, kept in ((Dialog.dismiss, 0.999), (Dialog.accept, None)):
        page.once("dialog", lambda dialog, answer=answer: answer(dialog))
        with page.expect_event("dialog") as asked:
            tab.get_by_role("button", name="Save").click()
        assert "already a policy called '2027'" in asked.value.message
        expect(tab.get_by_role("button", name="Save")).to_be_enabled()
        assert saved() == kept

    expect(certificate).to_contain_text(re.compile("Not certified.*judge the 40 fruit"))
    expect(certificate.get_by_label("Unsafe fruit allowed")).to_have_value("20")
    certificate.get_by_role("link", name="Judge 40 fruit").click()
    expect(page).to_have_url(re.compile("#review.reason=certificate"))
    page.go_back()
    expect(tab.get_by_label("Start from")).to_have_value("2027")

    certificate.get_by_label("Unsafe means").select_option("proxy")
    certificate.get_by_role("button", name="Certify").click()
    expect(certificate).to_contain_text("would reach for at most 20 on average", **JOB)
    expect(certificate).not_to_contain_text("Not certified")
    expect(tab.get_by_label("Start from")).to_have_value("certified")
    tab.get_by_label("Name").fill("safety-first")
    tab.get_by_label("Name").press("Enter")
    expect(page.locator(".pn-notice.lasting")).to_contain_text("can't be saved over")
    go(page, "score")
    expect(page.locator(".pn-notice.lasting")).to_have_count(0)
    expect(page.locator("#tab-score").get_by_label("Policy")).to_contain_text("2027")
