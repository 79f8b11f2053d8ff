// The header's links: the places, the screens of the open place, and the open screen's manual.

import { get } from "../api.js";
import { emptyState, fill, h } from "../dom.js";
import { addressOf, currentView } from "./address.js";
import { startAgain } from "./recovery.js";

/** @import { MenuItem } from "routes" */

/** @type {MenuItem[]} */
const items = await get("places").catch(startAgain);
const listed = items.filter((item) => item.listed);

/** A place opens at the screen that was last used in it. */
const entrances = new Map();
for (const { place, name } of listed) {
  if (!entrances.has(place)) entrances.set(place, h("a", { href: addressOf(name) }, place));
}
const links = new Map(items.map((item) => [item, screenLink(item)]));

export const opensFirst = listed[0].name;
export const menu = {
  places: h("nav", { class: "pn-places", "aria-label": "Places", onkeydown }, [
    ...entrances.values(),
  ]),
  screens: h("nav", { class: "pn-screens", "aria-label": "Screens", onkeydown }),
  manual: h(
    "a",
    { class: "pn-manual", target: "punnet-manual", title: "This screen's page of the manual" },
    "Help",
  ),
  /** Stands in for a screen that is closed to this person. */
  refusal: h("div", { class: "pn pn-refusal", hidden: true }),
};

/** @param {string} name */
export const screenNamed = (name) => items.find((item) => item.name === name);

/** @param {MenuItem} item */
function screenLink({ name, title, use }) {
  const words = [h("b", {}, title), h("small", {}, use)];
  return h("a", { href: addressOf(name), "data-screen": name }, words);
}

/** @param {string} name */
export function markCurrent(name) {
  const open = screenNamed(name);
  if (!open) return;
  const beside = items.filter(
    (item) => item === open || (item.listed && item.place === open.place),
  );
  const chosenByKey = menu.screens.contains(document.activeElement);
  fill(menu.screens, open.title !== open.place && beside.map((item) => links.get(item)));
  for (const [item, link] of links) link.ariaCurrent = item === open ? "page" : null;
  for (const [place, link] of entrances) link.ariaCurrent = place === open.place ? "true" : null;
  if (open.listed) entrances.get(open.place).href = addressOf(name);
  menu.manual.href = `/manual/${open.manual}.md`;
  document.title = `${open.title} · Punnet`;
  if (chosenByKey) requestAnimationFrame(focusScreen);
  menu.refusal.hidden = open.listed || !open.closed;
  if (!menu.refusal.hidden) fill(menu.refusal, refusal(open));
}

/** @param {MenuItem} item */
const refusal = ({ role }) =>
  emptyState(
    `This screen needs the ${role} role`,
    "An admin gives roles under Project → People.",
    h("a", { class: "pn-button primary", href: addressOf(opensFirst) }, "Go to Home"),
  );

export function focusMenu() {
  (menu.places.querySelector("[aria-current]") ?? menu.places.firstChild).focus();
}

function focusScreen() {
  const panel = document.getElementById(`tab-${currentView().name}`);
  if (!panel || panel.contains(document.activeElement)) return;
  panel.tabIndex = -1;
  panel.focus();
}

/** @param {KeyboardEvent} event */
function onkeydown({ key, target, altKey, metaKey }) {
  if (altKey || metaKey) return; // With these, arrows are the browser's Back and Forward.
  const all = [...menu.places.children, ...menu.screens.children];
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step) all.at((all.indexOf(target) + step) % all.length).focus();
  if (key === "ArrowDown") menu.screens.querySelector("[aria-current]")?.focus();
  if (key === "ArrowUp") focusMenu();
  if (key === "Escape") focusScreen();
}
