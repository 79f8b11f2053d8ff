// The Upkeep tab: backups, levels, reverts and duplicates.

import { get, may } from "../api.js";
import { emptyState, fill, h, notify } from "../dom.js";
import { redraw } from "../parts/pieces.js";
import { backupsPanel } from "./backups.js";
import { duplicatesPanel } from "./duplicates.js";
import { levelsPanel } from "./levels.js";
import { revertsPanel } from "./reverts.js";

// Changing a level reloads the page, which should come back to the same place.
const REMEMBERED = "punnet:upkeep";

function drawnFromOverview(draw) {
  const element = h("div", { class: "pn-stack pn-upkeep" });
  const forAdmins = !may("admin") && h("p", {}, "Only an admin can make changes here.");
  async function refresh() {
    const overview = await get("upkeep");
    redraw(element, overview, () => [forAdmins, draw(overview, refresh)]);
  }
  return { element, refresh };
}

export function create(root) {
  if (!may("reviewer")) {
    const advice = "Reviewers and admins back up the project, change levels and revert work here.";
    fill(root, emptyState("Upkeep is for reviewers and admins", advice));
    return { keys: () => [] };
  }
  const topics = [
    ["Backups", "Check, back up, restore", drawnFromOverview(backupsPanel)],
    ["Levels", "Rename, add, retire", drawnFromOverview(levelsPanel)],
    ["Revert", "An import or a person's work", drawnFromOverview(revertsPanel)],
    ["Duplicates", "Copies and leaks", duplicatesPanel()],
  ];
  const buttons = topics.map(([title, about], index) =>
    h(
      "button",
      { onclick: () => show(index) },
      h("b", {}, title),
      h("span", { class: "pn-faint" }, about),
    ),
  );
  const detail = h("div", { class: "pn-panel pn-upkeep-detail" });
  const list = h("nav", { class: "pn-panel pn-list", "aria-label": "Upkeep" }, buttons);
  fill(root, h("div", { class: "pn-listed" }, list, detail));

  async function show(index = Number(sessionStorage.getItem(REMEMBERED))) {
    sessionStorage.setItem(REMEMBERED, index);
    buttons.forEach((button, at) => button.setAttribute("aria-current", at === index));
    const [, , panel] = topics[index];
    fill(detail, panel.element);
    try {
      await panel.refresh();
    } catch (error) {
      notify(error.message);
    }
  }

  // An unfinished revert comes before whatever was looked at last.
  async function shown() {
    await show();
    const { batches } = await get("upkeep");
    if (batches.some(({ kind, unfinished }) => kind === "revert" && unfinished)) await show(2);
  }

  return { keys: () => [], shown };
}
