// Builds elements. Strings always become text, never markup, so users' text stays text.

/** `h("button", {class: "pn-button", onclick}, "Save")`. Null and false are left out. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

/** Replaces an element's children. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((c) => c != null && c !== false));
  return element;
}

/** What a screen shows when it has nothing to show: why, and what to do next. */
export function emptyState(title, advice, ...buttons) {
  const parts = [h("h2", {}, title), h("p", {}, advice), h("div", {}, buttons)];
  return h("div", { class: "pn-empty" }, parts);
}

const notices = h("div", { class: "pn pn-notices", role: "status" });

/** A passing message; a `lasting` one stays until it is dismissed or the screen is left. */
export function notify(message, { lasting = false } = {}) {
  const close = h("button", { "aria-label": "Dismiss", onclick: () => notice.remove() }, "×");
  const notice = h("div", { class: lasting ? "pn-notice lasting" : "pn-notice" }, message, close);
  document.body.append(notices);
  // Edits that waited together are often answered alike, and must not bury the screen.
  [...notices.children].find((old) => old.textContent === notice.textContent)?.remove();
  notices.append(notice);
  if (!lasting) setTimeout(() => notice.remove(), 4000);
}

/** Calls `run` when the person turns to another window or tab, or closes or reloads the page. */
export function onLeaving(run) {
  document.addEventListener("visibilitychange", () => document.hidden && run());
  for (const name of ["blur", "pagehide"]) addEventListener(name, run);
}

export const button = (label, onclick, style = "") =>
  h("button", { class: `pn-button ${style}`, onclick }, label);

/** A select's options, from `[value, text]` pairs. */
export const options = (pairs) => pairs.map(([value, text]) => h("option", { value }, text));
