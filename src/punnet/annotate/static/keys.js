// Key bindings: `{keys: ["z", "mod+z"], label, run(event), repeat}`. The same list fills the help.

import { button, h } from "./dom.js";

export const UNDO_KEYS = ["z", "mod+z"];
export const REDO_KEYS = ["shift+z", "mod+shift+z", "mod+y"];

function nameOf(event) {
  // By position, so that digits work on layouts that need Shift for them.
  const digit = !event.shiftKey && /^Digit(\d)$/.exec(event.code)?.[1];
  const key = digit || (event.key === " " ? "space" : event.key.toLowerCase());
  const shift = event.shiftKey && /^[a-z]/.test(key) ? "shift+" : "";
  return `${event.ctrlKey || event.metaKey ? "mod+" : ""}${shift}${key}`;
}

export function runBinding(bindings, event) {
  const typing = "textarea, select, input:not([type=range], [type=checkbox], [type=radio])";
  if (event.altKey || event.target.matches?.(typing) || document.querySelector("dialog[open]")) {
    return;
  }
  const binding = bindings.find(({ keys }) => keys.includes(nameOf(event)));
  // A key held down must not answer for a whole queue of fruit, nor Enter through a button.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (!binding) return;
  event.preventDefault();
  event.stopPropagation();
  if (!event.repeat || binding.repeat) binding.run(event);
}

const SYMBOLS = { arrowleft: "←", arrowright: "→", arrowup: "↑", arrowdown: "↓", escape: "Esc" };
const MOD = /Mac|iPad/.test(navigator.platform) ? "⌘" : "Ctrl";

export function keyCap(key) {
  const named = (part) =>
    SYMBOLS[part] ?? (part === "mod" ? MOD : part[0].toUpperCase() + part.slice(1));
  return h("kbd", {}, key.split(/\+(?=.)/).map(named).join(" "));
}

/** A button that does what a binding does, for tablets and mice, and shows its key. */
export function keyButton({ keys, label, run }, style = "") {
  return button([label, keyCap(keys[0])], run, style);
}

export function showHelp(bindings) {
  const rows = bindings.map(({ keys, label }) =>
    h("div", {}, h("dt", {}, keys.map(keyCap)), h("dd", {}, label)),
  );
  const close = () => dialog.remove();
  const dialog = h(
    "dialog",
    { class: "pn pn-dialog pn-help", onclose: close, onclick: close },
    h("h2", {}, "Keys"),
    h("dl", {}, rows),
  );
  document.body.append(dialog);
  dialog.showModal();
}
