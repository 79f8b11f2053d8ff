from playwright.sync_api import expect

from punnet import Choice
from tests.annotate.driving import wait_until_saved
from tests.discs import cluster_project


def test_a_plan_follows_its_controls_and_a_persons_choices(visit, tmp_path):
    project = cluster_project(tmp_path, ("train", "train"))
    page = visit(project, "thin")
    screen = page.locator("#pn-thin")
    cards = screen.locator(".thin-clusters button")

    def expect_crosses(*indices):
        for index in indices:
            expect(screen.locator(f".fruit.remove[data-index='{index}']")).to_have_count(1)
        expect(screen.locator(".fruit.remove")).to_have_count(len(indices))

    def tap(*indices):
        for index in indices:
            screen.locator(f".fruit[data-index='{index}'] circle").click()

    expect_crosses(1)
    expect(cards.nth(1)).to_contain_text("B: remove no. 1")
    expect(cards.nth(1)).to_contain_text("50% → 0%")
    counts = screen.locator(".thin-photos b")
    expect(counts).to_have_text(["✕ 1", "✕ 1"])
    screen.locator("[name=max_removed]").fill("0")
    expect_crosses()
    expect(counts).to_have_text(["", ""])
    expect(cards).to_contain_text(["Too few to thin", "The limits allow none"])
    screen.get_by_role("button", name="Back to the project's settings").click()
    expect_crosses(1)
    screen.get_by_label("Thin the most urgent").fill("0")
    expect(cards.nth(1)).to_contain_text("B: leave for later")
    screen.get_by_role("button", name="Back to the project's settings").click()
    expect_crosses(1)

    tap(1)
    page.keyboard.press("k")
    expect_crosses(0)
    assert project.review.count() == 1
    page.keyboard.press("z")
    expect_crosses(1)
    assert project.review.count() == 0

    tap(0, 4)
    screen.get_by_role("button", name="Merge").click()
    expect(cards).to_have_count(1)
    expect(cards).to_contain_text("6 fruit")
    tap(2, 3)
    page.keyboard.press("s")
    expect(cards).to_have_count(2)
    page.keyboard.press("n")
    expect(screen.get_by_text("changed by Annotator A")).to_have_count(0)
    sheet = page.request.get(screen.get_by_text("Print").evaluate("link => link.href"))
    assert "ballss.jpg: remove 1" in sheet.text()

    screen.get_by_role("button", name="Plan and export").click()
    page.get_by_role("button", name="Plan all").click()
    with page.expect_download(timeout=60_000) as download:
        page.get_by_role("link", name="Download the table").click(timeout=60_000)
    assert download.value.path().read_text(encoding="utf-8").count("Annotator A") == 6

    project.thinning.choose("Ben", 2, [Choice(fruit=9, value=False)])
    page.keyboard.press("Escape")
    screen.get_by_role("button", name="Plan and export").click()
    page.get_by_role("button", name="Show the last plan").click()
    expect(page.get_by_role("dialog")).to_contain_text("Out of date")
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the printable sheet").click()
    sheet = download.value.path().read_text(encoding="utf-8")
    assert sheet.count("Out of date") == 1 + sheet.count('<section class="photo">') > 1


def test_choices_made_by_touch_and_offline_are_saved_or_named(visit, tmp_path):
    project = cluster_project(tmp_path, ("train", "train"))
    phone = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
    page = visit(project, "thin?photo=2", **phone)
    screen = page.locator("#pn-thin")

    def choose(index, command):
        screen.locator(f".fruit[data-index='{index}'] circle").tap()
        button = screen.get_by_role("button", name=command, exact=True)
        expect(button).to_be_in_viewport(ratio=0.99)
        button.tap()

    expect(screen).to_contain_text("Remove 1 of 7")
    page.context.set_offline(True)
    choose(6, "Remove")
    expect(page.locator("#pn-saved")).to_contain_text("1 waiting")
    expect(screen).to_contain_text("Remove 2 of 7")
    expect(screen).to_contain_text("kept on this device")
    page.context.set_offline(False)
    wait_until_saved(page)
    expect(screen).to_contain_text("Lone fruit: remove it")
    assert project.thinning.removals([1, 2]) == {1: 1, 2: 2}

    screen.get_by_role("button", name="Previous photo").tap()
    expect(screen).to_contain_text("Remove 1 of 7")
    assert page.url.endswith("#thin?photo=1")
    project.gallery.remove([1], "Ana")
    choose(6, "Remove")
    expect(page.locator("#pn-saved")).to_contain_text("1 not saved")
