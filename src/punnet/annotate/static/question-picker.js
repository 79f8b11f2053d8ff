// Chooses which question to answer.

import { get, session, storagePrefix } from "./api.js";
import { fill, h } from "./dom.js";
import { titleOf } from "./levels.js";
import { outbox } from "./outbox.js";

/** A button per question, with how many fruit are left. A screen's choice outlives a reload. */
export class QuestionPicker {
  element = h("div", { class: "pn-strip pn-questions" });
  next = { keys: ["q"], label: "Next question", run: () => this.#chosen(this.#following) };
  /** How many fruit nobody has answered each question for. */
  left = {};
  #names = Object.keys(session.questions);
  #slot;
  #chosen;
  #edits = 0;

  constructor(screen, chosen) {
    this.#slot = `${storagePrefix}question:${screen}`;
    this.#chosen = chosen;
    const stored = localStorage.getItem(this.#slot);
    const button = (name) =>
      h(
        "button",
        { class: "pn-button", "data-question": name, onclick: () => chosen(name) },
        titleOf(name),
        h("span", { class: "pn-faint" }),
      );
    fill(this.element, this.#names.map(button));
    this.choose(this.#names.includes(stored) ? stored : this.#names[0]);
  }

  get #following() {
    return this.#names[(this.#names.indexOf(this.attribute) + 1) % this.#names.length];
  }

  /** The question that an address asks for, or else the one that is chosen. */
  askedBy(request) {
    return this.#names.find((name) => name === String(request?.attribute)) ?? this.attribute;
  }

  choose(attribute) {
    this.attribute = attribute;
    localStorage.setItem(this.#slot, attribute);
    this.#show();
  }

  /** Counts answers that the server may not have yet; an undo is negative. */
  answered(count) {
    this.#edits += 1;
    if (this.attribute in this.left) {
      this.left[this.attribute] = Math.max(0, this.left[this.attribute] - count);
    }
    this.#show();
  }

  async recount() {
    await outbox.settled();
    const edits = this.#edits;
    const left = await get("grade/left").catch(() => this.left);
    if (edits === this.#edits || !(this.attribute in this.left)) this.left = left;
    this.#show();
  }

  #show() {
    for (const button of this.element.children) {
      const left = this.left[button.dataset.question];
      button.ariaPressed = button.dataset.question === this.attribute;
      button.lastChild.textContent = left === undefined ? "" : `${left.toLocaleString()} left`;
    }
  }
}
