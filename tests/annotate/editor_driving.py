"""Drives the editor in a photo's own pixels."""

from playwright.sync_api import expect

PATIENCE = 120_000  # SAM's first use converts it.

# Playwright's own routing misses the request that a closing page sends.
_HOLDABLE = """{
  const send = fetch;
  window.fetch = (url, options) =>
    url === "/api/edits" && sessionStorage.held ? Promise.reject(new Error()) : send(url, options);
}"""


def spot_on(stage, size, x, y):
    """Where a point of a photo of this size is on the page, given the stage's box."""
    width, height = size
    scale = min(stage["width"] / width, stage["height"] / height)
    return (
        stage["x"] + stage["width"] / 2 + (x - width / 2) * scale,
        stage["y"] + stage["height"] / 2 + (y - height / 2) * scale,
    )


class Editor:
    """`size` is that of the photos, which must be shown whole."""

    def __init__(self, page, size):
        self.page, self.size = page, size
        self.stage = page.locator(".ed-stage")
        self.root = page.locator("#pn-editor")

    def wait_for_photo(self, photo=None):
        which = "" if photo is None else f"[data-photo='{photo}']"
        self.page.evaluate("new Promise(requestAnimationFrame)")
        self.page.locator(f".ed-stage[data-seen=true]{which}").wait_for()
        return self

    def spot(self, x, y):
        return spot_on(self.stage.bounding_box(), self.size, x, y)

    def click(self, x, y, **options):
        self.page.mouse.click(*self.spot(x, y), **options)

    def drag(self, x1, y1, x2, y2):
        start, end, mouse = self.spot(x1, y1), self.spot(x2, y2), self.page.mouse
        mouse.move(*start)
        mouse.down()
        mouse.move(*end, steps=2)
        mouse.up()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def hold_edits(self, held):
        """Make saving fail, also after a reload, while everything else gets through."""
        if held:
            self.page.add_init_script(_HOLDABLE)
            self.page.evaluate(f"() => {_HOLDABLE}")
        self.page.evaluate("held => { sessionStorage.held = held ? 'yes' : '' }", held)

    def says(self, text):
        expect(self.root.get_by_text(text).first).to_be_visible(timeout=PATIENCE)

    def wait_for_outline(self):
        self.page.evaluate("new Promise(requestAnimationFrame)")
        self.page.locator(".ed-stage[data-outline=shown][data-seen=true]").wait_for(
            timeout=PATIENCE
        )
