// The Photos tab: add photos, and browse them.

import { get, may, pause } from "../api.js";
import { emptyState, fill, h, notify } from "../dom.js";
import { outbox } from "../outbox.js";
import { acceptDrops, pickButtons } from "../parts/picking.js";
import { addPhotos } from "./adding.js";
import { Wall } from "./wall.js";

const ADVICE = may("reviewer")
  ? "Drop photos, videos, folders or a zip here. Label files and tables of grades are imported too."
  : "Drop photos, folders or a zip here.";
const SAVING_MS = 1000;

export function create(root) {
  const add = (files) => addPhotos(files, refresh);
  const wall = new Wall(refresh);
  const adding = h(
    "div",
    { class: "pn-row" },
    h("span", { class: "pn-faint pn-grow" }, ADVICE),
    pickButtons(add),
  );
  const browsing = h("div", { class: "pn-photos" }, adding, wall.element);
  const welcome = emptyState("Add your first photos", ADVICE, pickButtons(add, "primary"));
  browsing.hidden = welcome.hidden = true;
  fill(root, browsing, welcome);
  acceptDrops(root, add);

  async function refresh() {
    try {
      // The cards should include what was just done on another tab.
      await Promise.race([outbox.settled(), pause(SAVING_MS)]);
      const [kept, removed] = await Promise.all([
        get("gallery", { limit: 1 }),
        get("gallery", { removed: true, limit: 1 }),
        wall.load(),
      ]);
      browsing.hidden = !kept.total && !removed.total;
      welcome.hidden = !browsing.hidden;
    } catch (error) {
      notify(`The photos can't be listed: ${error.message}`);
    }
  }

  function shown(request) {
    wall.follow(request);
    refresh();
  }

  return { keys: () => wall.keys, shown };
}
