// Where the Grid's pages come from: leased fruit still to grade, or a search of the answers.

import { pause, post } from "../api.js";
import { Lease } from "../lease.js";
import { outbox } from "../outbox.js";
import { wantedBy } from "./filters.js";

const PAGE = 48;
const RETRY_MS = 1000;

export const idsOf = (crops) => crops.map(({ fruit }) => fruit.id);

/**
 * A page is plain JSON, so that undo can bring it back after a reload: its `attribute`, `filters`
 * and `crops`, and for a search its `starts` (the ids that it and earlier pages start after).
 */
export class Pages {
  /** Null while one is loading. */
  page = null;
  trouble = null;
  /** Fruit that were passed over without an answer. They stay out until `open`. */
  setAside = [];
  #lease = new Lease("grid/take", () => this.#hold());
  #view;
  #request = 0;
  #changed;

  constructor(changed) {
    this.#changed = changed;
  }

  open(attribute, filters) {
    this.#enter(attribute, filters);
    this.#load([0]);
  }

  close() {
    this.#request += 1;
    this.page = this.#view = null;
    this.#lease.close();
  }

  /** Shows a page again, as after an undo, and holds its fruit again once that is saved. */
  restore(page) {
    const { attribute, filters } = page;
    if (JSON.stringify({ attribute, filters }) !== JSON.stringify(this.#view)) {
      this.#enter(attribute, filters);
    }
    this.#request += 1;
    this.setAside = this.setAside.filter((id) => !idsOf(page.crops).includes(id));
    this.#arrive(page);
    outbox.settled().then(() => this.#hold());
  }

  /** Keeps fruit from coming round again before the edit `key` that answers them is saved. */
  untilSaved(key, ids) {
    if (!this.#view.filters) this.#lease.untilSaved(key, ids);
  }

  next(unanswered) {
    const { crops, starts = [] } = this.page;
    this.setAside.push(...unanswered);
    this.#load([...starts, Math.max(...idsOf(crops))]);
  }

  previous() {
    if (this.page?.starts?.length > 1) this.#load(this.page.starts.slice(0, -1));
  }

  #enter(attribute, filters) {
    this.#view = { attribute, filters };
    this.setAside = [];
    if (filters) this.#lease.close();
    else this.#lease.open({ attribute });
  }

  #hold() {
    const { page } = this;
    if (!page || page.filters) return;
    if (!page.crops.length) this.#load([0]);
    else this.#lease.take(0, [...idsOf(page.crops), ...this.setAside]).catch(() => {});
  }

  async #load(starts) {
    const request = ++this.#request;
    const view = this.#view;
    this.#arrive(null);
    while (request === this.#request) {
      try {
        const found = await (view.filters ? search(view, starts) : this.#take());
        if (request === this.#request) this.#arrive({ ...view, ...found });
        return;
      } catch (error) {
        this.trouble = error.message;
        if (request === this.#request) this.#changed();
        await pause(RETRY_MS);
      }
    }
  }

  async #take() {
    return { crops: await this.#lease.take(PAGE, this.setAside) };
  }

  #arrive(page) {
    Object.assign(this, { page, trouble: null });
    this.#changed();
  }
}

async function search({ attribute, filters }, starts) {
  await outbox.settled();
  const wanted = wantedBy(attribute, filters);
  return { ...(await post("grid/find", { wanted, after: starts.at(-1) })), starts };
}
