// What surrounds the screens: the header, the saved state, tabs and keys.

import { session } from "./api.js";
import { button, emptyState, fill, h, notify } from "./dom.js";
import { addressOf, currentView } from "./frame/address.js";
import { focusMenu, markCurrent, menu, opensFirst, screenNamed } from "./frame/menu.js";
import { checkAgain, checkOpening } from "./frame/recovery.js";
import { runBinding, showHelp } from "./keys.js";
import { outbox } from "./outbox.js";
import { savedState } from "./shared/saved-state.js";

const screens = new Map();
let drawn = false;
let opened = null;

/**
 * Starts `<name>/screen.js`. Its `create(root)` returns `{keys(), shown(request), hidden()}`:
 * the bindings now in force, and optional hooks for entering and leaving its tab. `request` holds
 * the address's values, if it has any. `shown` is called again if the address changes meanwhile.
 */
export async function mount(name, element) {
  const host = element.querySelector(".pn-screen");
  if (screens.has(name)) return host.replaceWith(screens.get(name).root);
  const entry = { root: host, visible: false };
  screens.set(name, entry);
  try {
    entry.screen = await (await import(`./${name}/screen.js`)).create(host);
  } catch (error) {
    const reload = button("Reload", () => location.reload(), "primary");
    fill(host, emptyState("This screen could not start", "It did not load completely.", reload));
    if (await checkAgain(name)) throw error;
    return;
  }
  new ResizeObserver(() => showOrHide(entry)).observe(host);
}

function showOrHide(entry, again = false) {
  const { name, request } = currentView();
  const visible = entry.root.offsetParent !== null && entry.root.closest(`#tab-${name}`) !== null;
  if (!entry.screen || (visible === entry.visible && !(visible && again))) return;
  entry.visible = visible;
  if (visible) entry.screen.shown?.(request);
  else entry.screen.hidden?.();
}

function followAddress() {
  if (!screenNamed(currentView().name)) history.replaceState(null, "", addressOf(opensFirst));
  const { name } = currentView();
  markCurrent(name);
  checkOpening(name);
  if (name !== opened) clearOverlays();
  opened = name;
  openTab();
  for (const entry of screens.values()) showOrHide(entry, true);
}

/** They belong to the screen that was left. A busy dialog stays, or its upload would be lost. */
function clearOverlays() {
  for (const dialog of document.querySelectorAll(".pn-sheet:not([aria-busy])")) dialog.close();
  for (const notice of document.querySelectorAll(".pn-notice.lasting")) notice.remove();
}

function openTab() {
  if (drawn && menu.refusal.hidden) document.getElementById(`tab-${opened}-button`).click();
}

/** Opens a screen, handing `request` to its `shown`. Back returns from it. */
export function goTo(name, request) {
  const address = addressOf(name, request);
  if (address !== location.hash) history.pushState(null, "", address);
  followAddress();
}

/**
 * Records what the open screen shows, for a reload, Back or a link. Pass an element of the screen
 * as `from` if the person may have left it meanwhile.
 */
export function setAddress(request, from) {
  const { name } = currentView();
  if (from && !from.closest(`#tab-${name}`)) return;
  history.replaceState(null, "", addressOf(name, request));
}

function toggleTheme() {
  localStorage.setItem("punnet:theme", document.body.classList.toggle("dark") ? "dark" : "light");
}

function bindings() {
  const current = [...screens.values()].find(({ visible }) => visible);
  return [
    ...(current?.screen.keys() ?? []),
    { keys: ["shift+h"], label: "Go to the menu", run: focusMenu },
    { keys: ["shift+t"], label: "Light or dark", run: toggleTheme },
    { keys: ["?"], label: "These keys", run: () => showHelp(bindings()) },
  ];
}

const icon = (label, text, onclick) =>
  h("button", { class: "pn-icon", title: label, "aria-label": label, onclick }, text);

const header = h(
  "header",
  { class: "pn pn-header" },
  h("div", { class: "pn-brand" }, h("b", {}, "Punnet"), h("span", {}, session.title)),
  menu.places,
  menu.screens,
  h(
    "div",
    { class: "pn-tools" },
    savedState(),
    menu.manual,
    h("a", { id: "pn-who", href: "/login", title: "Change who is working" }, session.name),
    icon("Light or dark", "◐", toggleTheme),
    icon("Keys", "?", () => showHelp(bindings())),
  ),
);
document.body.prepend(header, menu.refusal);
// A screen that shows the failure itself prevents the default.
outbox.addEventListener("outcome", (event) => {
  const { status, message } = event.detail;
  const announce = () => event.defaultPrevented || notify(message, { lasting: status !== "saved" });
  if (message) queueMicrotask(announce);
});
const MOVES_IN_HEADER = /^(Tab|Enter|Escape|Arrow\w+| )$/;
addEventListener(
  "keydown",
  (event) => {
    const moving = event.target.closest?.(".pn-header") && MOVES_IN_HEADER.test(event.key);
    if (!moving) runBinding(bindings(), event);
  },
  { capture: true },
);
// Or the next Enter or Space, meant for the screen, would go to what was clicked.
header.addEventListener("click", ({ target, detail }) => detail && target.closest("a, button")?.blur());
// A page that Back brings out of memory may belong to somebody who has since signed out.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
addEventListener("hashchange", followAddress);
followAddress();

/** Called once Gradio has drawn the page and set its own tab and theme. */
export function restoreView() {
  const theme = localStorage.getItem("punnet:theme");
  if (theme) document.body.classList.toggle("dark", theme === "dark");
  drawn = true;
  openTab();
}
