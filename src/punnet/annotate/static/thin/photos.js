// The photos to plan, most urgent first.

import { get } from "../api.js";
import { fill, h, notify } from "../dom.js";
import { action } from "../parts/pieces.js";
import { number } from "../parts/words.js";

const COUNTED_AT_ONCE = 10;
const REST_MS = 250;

/** Brings a list's current row into sight without moving the page, which scrolls on a phone. */
export function scrollWithin(list) {
  const row = list.querySelector("[aria-current=true]")?.getBoundingClientRect();
  const { top, bottom } = list.getBoundingClientRect();
  if (row) list.scrollTop += Math.min(0, row.top - top) || Math.max(0, row.bottom - bottom);
}

export class PhotoList {
  #search = h("input", {
    type: "search",
    placeholder: "Find a photo",
    "aria-label": "Find a photo",
  });
  #rows = h("nav", { class: "pn-list", "aria-label": "Photos", onscroll: () => this.#countSoon() });
  #page = { total: 0, photos: [] };
  #removals = new Map();
  #counting;
  #asked = 0;
  #current;
  #rules;
  #open;
  element = h("div", { class: "pn-panel thin-photos" }, this.#search, this.#rows);

  constructor(rules, open) {
    [this.#rules, this.#open] = [rules, open];
    this.#search.oninput = () => this.load().catch((error) => notify(error.message));
  }

  /** Whether the project has nothing to plan, whatever is searched for. */
  get empty() {
    return !this.#page.total && !this.#search.value;
  }

  async load(offset = 0) {
    const asked = ++this.#asked;
    const page = await get("thin/photos", {
      ...this.#rules.query,
      text: this.#search.value,
      offset,
    });
    if (asked !== this.#asked) return;
    this.#page = { ...page, photos: [...this.#page.photos.slice(0, offset), ...page.photos] };
    this.#draw();
    this.#countSoon();
  }

  nameOf(photo) {
    return this.#page.photos.find(({ id }) => id === photo)?.name ?? `Photo ${photo}`;
  }

  /** The rules, labels or choices may have changed, so no count holds any more. */
  recount() {
    this.#removals = new Map();
    this.#draw();
    this.#countSoon();
  }

  #countSoon() {
    clearTimeout(this.#counting);
    this.#counting = setTimeout(() => this.#count(), REST_MS);
  }

  // Each count takes a plan, so only the rows in sight get one.
  async #count() {
    const [removals, { top, bottom }] = [this.#removals, this.#rows.getBoundingClientRect()];
    const inSight = [...this.#rows.querySelectorAll("[data-photo]")].filter((row) => {
      const own = row.getBoundingClientRect();
      return own.bottom > top && own.top < bottom;
    });
    const ids = inSight.map((row) => Number(row.dataset.photo)).filter((id) => !removals.has(id));
    const photo = ids.slice(0, COUNTED_AT_ONCE);
    if (!photo.length) return;
    const found = await get("thin/removals", { ...this.#rules.query, photo }).catch(() => null);
    if (!found || removals !== this.#removals) return;
    for (const id of photo) if (!removals.has(id)) removals.set(id, found[id]);
    this.#showCounts();
    await this.#count();
  }

  #showCounts() {
    for (const row of this.#rows.querySelectorAll("[data-photo]")) {
      const remove = this.#removals.get(Number(row.dataset.photo));
      row.lastChild.textContent = remove > 0 ? `✕ ${remove}` : "";
    }
  }

  /** The id of the photo `step` places from the open one. */
  async near(step) {
    const at = this.#page.photos.findIndex(({ id }) => id === this.#current);
    const place = at < 0 ? 0 : at + step;
    if (place === this.#page.photos.length && place < this.#page.total) await this.load(place);
    return this.#page.photos[place]?.id;
  }

  /** Marks a photo as the open one, with the number of fruit that its plan now removes. */
  show(photo, remove) {
    this.#current = photo;
    this.#removals.set(photo, remove);
    this.#draw();
    scrollWithin(this.#rows);
  }

  #draw() {
    const { photos, total, ranked } = this.#page;
    const row = ({ id, name }) =>
      h(
        "button",
        {
          title: name,
          "data-photo": id,
          "aria-current": String(id === this.#current),
          onclick: () => this.#open(id),
        },
        h("span", {}, h("bdi", {}, name.split("/").at(-1))),
        h("b", { title: "Fruit to remove" }),
      );
    const order = ranked ? "Most urgent first, as last planned" : "Plan all photos to put the most urgent first.";
    fill(
      this.#rows,
      h("p", { class: "pn-faint" }, total ? order : "No photo has that name."),
      photos.map(row),
      photos.length < total &&
        action(`${number(total - photos.length)} more…`, () => this.load(photos.length)),
    );
    this.#showCounts();
  }
}
