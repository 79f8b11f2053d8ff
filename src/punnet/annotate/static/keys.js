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

const TYPED_IN = "textarea, select, input:not([type=range], [type=checkbox], [type=radio])";
const PRESSED = "button, a[href], summary, [role=tab], [role=button], input";
const STEPPED = "[type=range], [type=radio]";

// A click leaves the focus on its button, but the next Enter or Space is meant for the screen.
let clicked = null;
const noteClick = ({ target }) => (clicked = target.closest?.(PRESSED));
addEventListener("pointerdown", noteClick, { capture: true });
addEventListener("focusin", ({ target }) => target === clicked || (clicked = null));

/** Whether the key is one that works the control which the keyboard has been moved to. */
function worksControl({ target, key }) {
  if (target === clicked) return false;
  if (key.startsWith("Arrow")) return target.matches?.(STEPPED);
  return ["Enter", " "].includes(key) && target.matches?.(PRESSED);
}

export function runBinding(bindings, event) {
  const { target } = event;
  // A key held down must not answer for a whole queue of fruit, nor Enter through a button.
  if (event.repeat && event.key === "Enter" && !target.matches?.("textarea")) event.preventDefault();
  if (event.altKey || target.matches?.(TYPED_IN) || worksControl(event)) return;
  if (document.querySelector("dialog[open]")) return;
  const binding = bindings.find(({ keys }) => keys.includes(nameOf(event)));
  // Either one hands Enter and Space back to the screen. Tab carries on from the same place.
  if ((binding || event.key === "Escape") && target.matches?.(PRESSED)) target.blur();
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
