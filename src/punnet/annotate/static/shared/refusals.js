// Edits that the server did not save. Each is kept, across reloads, until the person deals with it.

import { storagePrefix } from "../api.js";

/**
 * @import { Outcome } from "routes"
 * @typedef {{kind: string, fruit?: number | string, attribute?: string, level?: string}} Change
 * @typedef {{key: string, changes: Change[]}} Edit
 * @typedef {{edit: Edit, outcome: Outcome, time: number}} Refusal
 */

const PREFIX = `${storagePrefix}refused:`;

/** @param {Change} change */
const questionOf = ({ fruit, attribute }) => `${fruit} ${attribute}`;

/** Fires "change" when `all` does, in this tab or another. */
class Refusals extends EventTarget {
  /** @type {Map<string, Refusal>} Those that found no room in storage. */
  #unstored = new Map();
  #time = 0;

  constructor() {
    super();
    addEventListener("storage", ({ key }) => key?.startsWith(PREFIX) && this.#changed());
  }

  /** @returns {Refusal[]} Oldest first. */
  get all() {
    const stored = Object.keys(localStorage)
      .filter((slot) => slot.startsWith(PREFIX))
      .flatMap((slot) => JSON.parse(localStorage.getItem(slot) ?? "[]"));
    return [...stored, ...this.#unstored.values()].sort((a, b) => a.time - b.time);
  }

  /**
   * @param {Edit} edit
   * @param {Outcome} outcome
   */
  add(edit, outcome) {
    // No two share a time, so that they can be sent again in their order.
    this.#time = Math.max(this.#time + 1, Date.now());
    this.#keep({ edit, outcome, time: this.#time });
  }

  /**
   * Drops the refused grades that have been given anew, so that none can replace the newer one.
   *
   * @param {Edit} saved
   */
  supersede(saved) {
    const given = new Set(saved.changes.filter(({ attribute }) => attribute).map(questionOf));
    for (const { edit, ...rest } of this.all) {
      const changes = edit.changes.filter((change) => !given.has(questionOf(change)));
      if (changes.length === edit.changes.length) continue;
      this.forget([edit.key]);
      if (changes.length > 0) this.#keep({ ...rest, edit: { ...edit, changes } });
    }
  }

  /** @param {string[]} keys */
  forget(keys) {
    for (const key of keys) {
      localStorage.removeItem(PREFIX + key);
      this.#unstored.delete(key);
    }
    this.#changed();
  }

  /** @param {Refusal} refusal */
  #keep(refusal) {
    try {
      localStorage.setItem(PREFIX + refusal.edit.key, JSON.stringify(refusal));
    } catch {
      this.#unstored.set(refusal.edit.key, refusal);
    }
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}

export const refusals = new Refusals();
