// Small elements that the Photos, Models and Jobs tabs share.

import { fill, h, notify, options } from "../dom.js";

/** A button that rests while `run` works, and shows why if it fails. */
export function action(label, run, style = "") {
  async function onclick() {
    button.disabled = true;
    try {
      await run();
    } catch (error) {
      notify(error.message, { lasting: true });
    }
    button.disabled = false;
  }
  const button = h("button", { type: "button", class: `pn-button ${style}`, onclick }, label);
  return button;
}

/** A select of `[value, text]` pairs. */
export const choice = (label, pairs) => h("select", { "aria-label": label }, options(pairs));

export const field = (label, control) => h("label", { class: "pn-field" }, label, control);

export const bar = (share, label) => h("progress", { value: share, max: 1, "aria-label": label });

export function table(headings, rows) {
  const row = (tag, cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h(tag, {}, cell)),
    );
  const body = h(
    "tbody",
    {},
    rows.map((cells) => row("td", cells)),
  );
  return h("table", { class: "pn-table" }, headings && h("thead", {}, row("th", headings)), body);
}

export const section = (title, ...children) =>
  h("section", { class: "pn-section" }, h("h3", {}, title), children);

/** Opens a dialog, and returns it with the `body` to fill. */
export function openDialog(title, style = "") {
  const body = h("div", { class: "pn-sheet-body" });
  const close = h(
    "button",
    { class: "pn-icon", "aria-label": "Close", onclick: () => dialog.close() },
    "×",
  );
  const dialog = h(
    "dialog",
    {
      class: `pn pn-dialog pn-sheet ${style}`,
      "aria-label": title,
      onclose: () => dialog.remove(),
    },
    h("header", {}, h("h2", {}, title), close),
    body,
  );
  document.body.append(dialog);
  dialog.showModal();
  return { dialog, body };
}

const drawn = new WeakMap();

/** Fills `element` with `draw()` only when `data` has changed, so focus and scroll stay put. */
export function redraw(element, data, draw) {
  const text = JSON.stringify(data);
  if (drawn.get(element) === text) return;
  drawn.set(element, text);
  fill(element, draw());
}
