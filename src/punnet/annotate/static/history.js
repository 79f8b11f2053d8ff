// One screen's undo and redo stacks, kept in localStorage so that they survive a reload.

import { storagePrefix } from "./api.js";
import { onLeaving } from "./dom.js";
import { outbox } from "./outbox.js";

const DEPTH = 100;

export class History {
  #slot;
  #stacks;
  // A person's tabs share the slot, so one that has done nothing must not write to it.
  #dirty = false;

  /** `told(outcome, memo)` is called for a step that was not saved, or did not do all it asked. */
  constructor(name, told = () => {}) {
    this.#slot = `${storagePrefix}history:${name}`;
    this.#read();
    addEventListener("storage", ({ key }) => key === this.#slot && !this.#dirty && this.#read());
    outbox.addEventListener("outcome", ({ detail }) => {
      if (detail.status === "saved" && !detail.message) return;
      const { done, undone } = this.#stacks;
      const step = [...done, ...undone].find(({ key }) => key === detail.key);
      if (detail.status !== "saved") this.#forget(detail.key);
      if (step) told(detail, step.memo);
    });
    // Written on leaving rather than on every key, which would slow the repaint.
    onLeaving(() => this.#store());
  }

  get canUndo() {
    return this.#stacks.done.length > 0;
  }

  get canRedo() {
    return this.#stacks.undone.length > 0;
  }

  /** Saves an edit, with the JSON `memo` its screen needs to show it undone. Returns its key. */
  save(changes, memo, extra) {
    const key = outbox.save(changes, extra);
    this.#stacks = { done: [...this.#stacks.done.slice(1 - DEPTH), { key, memo }], undone: [] };
    this.#dirty = true;
    return key;
  }

  /** Each returns `{key, memo}`, with the key of the new edit, or undefined with nothing to do. */
  undo() {
    return this.#move(this.#stacks.done, this.#stacks.undone);
  }

  redo() {
    return this.#move(this.#stacks.undone, this.#stacks.done);
  }

  #move(from, to) {
    const step = from.pop();
    if (!step) return undefined;
    to.push({ key: outbox.save([{ kind: "undo", of: step.key }]), memo: step.memo });
    this.#dirty = true;
    return to.at(-1);
  }

  #forget(key) {
    for (const name of ["done", "undone"]) {
      const kept = this.#stacks[name].filter((step) => step.key !== key);
      this.#dirty ||= kept.length < this.#stacks[name].length;
      this.#stacks[name] = kept;
    }
  }

  #read() {
    this.#stacks = JSON.parse(localStorage.getItem(this.#slot)) ?? { done: [], undone: [] };
  }

  // Long histories give way rather than fill the storage that unsaved edits need.
  #store() {
    if (!this.#dirty) return;
    this.#dirty = false;
    const { done, undone } = this.#stacks;
    for (let depth = DEPTH; depth; depth >>= 1) {
      const text = JSON.stringify({ done: done.slice(-depth), undone: undone.slice(-depth) });
      if (text.length < 500_000) return localStorage.setItem(this.#slot, text);
    }
    localStorage.removeItem(this.#slot);
  }
}
