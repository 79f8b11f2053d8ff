// What surrounds the screens: the header, the saved state, tabs and keys.

import { session } from "./api.js";
import { emptyState, fill, h, notify } from "./dom.js";
import { runBinding, showHelp } from "./keys.js";
import { outbox } from "./outbox.js";
import { savedState } from "./shared/saved-state.js";

const screens = new Map();
const requests = new Map();

/**
 * Starts `<name>/screen.js`. Its `create(root)` returns `{keys(), shown(request), hidden()}`:
 * the bindings now in force, and optional hooks for entering and leaving its tab.
 */
export async function mount(name, element) {
  const host = element.querySelector(".pn-screen");
  if (screens.has(name)) return host.replaceWith(screens.get(name).root);
  const entry = { root: host, visible: false };
  screens.set(name, entry);
  try {
    entry.screen = await (await import(`./${name}/screen.js`)).create(host);
  } catch (error) {
    fill(host, emptyState("This screen could not start", `${error.message}. Reload the page.`));
    throw error;
  }
  new ResizeObserver(() => {
    const visible = host.offsetParent !== null;
    if (visible === entry.visible) return;
    entry.visible = visible;
    if (!visible) return entry.screen.hidden?.();
    entry.screen.shown?.(requests.get(name));
    requests.delete(name);
  }).observe(host);
}

/** Opens a tab, handing `request` to its screen's `shown`. */
export function goTo(name, request) {
  if (request) requests.set(name, request);
  document.getElementById(`tab-${name}-button`)?.click();
}

function toggleTheme() {
  localStorage.setItem("punnet:theme", document.body.classList.toggle("dark") ? "dark" : "light");
}

function bindings() {
  const current = [...screens.values()].find(({ visible }) => visible);
  return [
    ...(current?.screen.keys() ?? []),
    { keys: ["shift+t"], label: "Light or dark", run: toggleTheme },
    { keys: ["?"], label: "These keys", run: () => showHelp(bindings()) },
  ];
}

const icon = (label, text, onclick) =>
  h("button", { class: "pn-icon", title: label, "aria-label": label, onclick }, text);

document.body.append(
  h("div", { class: "pn pn-brand" }, h("b", {}, "Punnet"), h("span", {}, session.title)),
  h(
    "div",
    { class: "pn pn-tools" },
    savedState(),
    h("a", { id: "pn-who", href: "/login", title: "Change who is working" }, session.name),
    icon("Light or dark", "◐", toggleTheme),
    icon("Keys", "?", () => showHelp(bindings())),
  ),
);
// A screen that shows the failure itself prevents the default.
outbox.addEventListener("outcome", (event) => {
  const { status, message } = event.detail;
  const announce = () => event.defaultPrevented || notify(message, { lasting: status !== "saved" });
  if (message) queueMicrotask(announce);
});
addEventListener("keydown", (event) => runBinding(bindings(), event), { capture: true });

// The address keeps the tab, so that a reload returns to it.
document.addEventListener("click", ({ target, pointerType }) => {
  const tab = target.closest?.("[role=tab]");
  const name = tab?.id.match(/^tab-(\w+)-button$/)?.[1];
  if (!name) return;
  history.replaceState(null, "", `#${name}`);
  // Or the first answer given by key would draw a focus ring around the tab.
  if (pointerType) tab.blur();
});

/** Called once Gradio has drawn the page and set its own tab and theme. */
export function restoreView() {
  const theme = localStorage.getItem("punnet:theme");
  if (theme) document.body.classList.toggle("dark", theme === "dark");
  // A tab that was clicked while the page loaded stays open.
  if (document.querySelector("#tab-photos-button.selected")) goTo(location.hash.slice(1));
}
