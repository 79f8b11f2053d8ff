// The frame that Grade and Review share: a bar, one fruit on the stage, and a panel beside it.

import { button, emptyState, fill, h, notify } from "./dom.js";
import { FruitStage } from "./fruit-stage.js";
import { REDO_KEYS, UNDO_KEYS, keyButton } from "./keys.js";
import { goTo } from "./shell.js";

export const openInEditor = (fruit) => goTo("editor", { photo: fruit.photo, fruit: fruit.id });

/** What stands in for fruit while they are on their way. */
export const awaited = (trouble) =>
  trouble
    ? emptyState(trouble, "Your answers are kept. This carries on by itself.")
    : emptyState("Loading…", "");

/** Undo and redo, as `keys` and as an `element` of buttons that `update` turns on and off. */
export function undoControls(history, undo, redo) {
  const keys = [
    { keys: UNDO_KEYS, label: "Undo", run: undo },
    { keys: REDO_KEYS, label: "Redo", run: redo },
  ];
  const buttons = keys.map((key) => keyButton(key));
  function update() {
    buttons[0].disabled = !history.canUndo;
    buttons[1].disabled = !history.canRedo;
  }
  return { keys, update, element: h("div", { class: "pn-strip" }, buttons) };
}

export class Bench {
  #queue;
  #stage;
  #item;
  #caption = h("div", { class: "pn-caption" });
  #empty = h("div", { class: "pn-panel pn-vacant" });
  #panels;
  #undoing;
  #mayEdit;
  #editButton;

  /** `bar` is the left of the top row, `side` the panel's content, and `below` a second panel.
   * An item takes an answer once it has been in sight for `lookMs`. */
  constructor(root, queue, { bar, side, below, undoing, lookMs, mayEdit = () => true }) {
    this.#stage = new FruitStage(lookMs);
    this.#queue = queue;
    this.#undoing = undoing;
    this.#mayEdit = mayEdit;
    const [skip, back, edit] = [
      { keys: ["arrowright"], label: "Skip for now", run: () => queue.skip() },
      { keys: ["arrowleft"], label: "Back to the last one skipped", run: () => queue.unskip(1) },
      { keys: ["e"], label: "Open in editor", run: () => this.#edit() },
    ];
    this.keys = [skip, back, edit, this.#stage.wholePhoto, ...undoing.keys];
    this.#editButton = keyButton(edit);
    const tools = h("div", { class: "pn-strip" }, keyButton(skip), this.#editButton);
    this.#panels = [h("div", { class: "pn-panel pn-side" }, side, tools), below].filter(Boolean);
    this.#stage.element.append(this.#caption);
    const top = h("div", { class: "pn-bar" }, bar, undoing.element);
    const parts = [this.#stage.element, this.#panels, this.#empty];
    fill(root, h("div", { class: "pn-bench" }, top, parts));
  }

  /** The item on the stage. No answer may go to a fruit whose picture the person can't see. */
  inSight() {
    const item = this.#queue.current;
    if (item && item.fruit === this.#stage.displayed && this.#stage.look.taken) return item;
    if (item || this.#queue.state !== "dry") {
      notify("The next fruit was not in sight yet, so that answer was not used.");
    }
    return undefined;
  }

  /** `finished()` gives the empty state for when no work is left. */
  render(caption, finished) {
    const { items, current } = this.#queue;
    this.#stage.show(items.map((item) => item.fruit));
    if (current !== this.#item) this.#stage.lookAgain();
    this.#item = current;
    for (const panel of this.#panels) panel.hidden = !current;
    this.#empty.hidden = Boolean(current);
    this.#editButton.disabled = !current || !this.#mayEdit(current);
    this.#undoing.update();
    fill(this.#caption, current && [h("span", {}, current.fruit.photo_name), caption]);
    if (!current) fill(this.#empty, this.#waiting() ?? finished());
  }

  #waiting() {
    const queue = this.#queue;
    if (queue.trouble || queue.state !== "dry") return awaited(queue.trouble);
    if (!queue.skipped.length) return undefined;
    const again = button("Go through them", () => queue.unskip(queue.skipped.length), "primary");
    return emptyState(`Only the ${queue.skipped.length} you skipped are left`, "", again);
  }

  #edit() {
    const item = this.#queue.current;
    if (!item) return;
    if (this.#mayEdit(item)) openInEditor(item.fruit);
    else notify("Answer first: the editor would show grades and suggestions.");
  }
}
