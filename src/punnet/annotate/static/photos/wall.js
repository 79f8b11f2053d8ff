// Pages of thumbnails, with their filters.

import { get, pictureUrl } from "../api.js";
import { emptyState, h, notify } from "../dom.js";
import { action, choice, redraw } from "../parts/pieces.js";
import { number } from "../parts/words.js";
import { goTo } from "../shell.js";
import { showHistory } from "./history.js";

const PAGE = 40;
const THUMBNAIL = 320;
const TYPING_MS = 200;
const SPLITS = [
  ["", "Any split"],
  ["train", "train"],
  ["val", "val"],
  ["test", "test"],
  ["pool", "pool (no split yet)"],
];
const STATES = [
  ["", "Complete or not"],
  ["true", "Complete"],
  ["false", "Not complete"],
];

function card(photo) {
  const src = pictureUrl(photo.id, THUMBNAIL);
  const facts = [
    photo.split ?? "pool",
    photo.leaked && "leaked",
    (photo.complete || photo.fruit) && `${photo.fruit} fruit`,
  ];
  return h(
    "figure",
    { class: "pn-card" },
    h(
      "button",
      {
        class: "open",
        "aria-label": `Open ${photo.name}`,
        onclick: () => goTo("editor", { photo: photo.id }),
      },
      h("img", { src, alt: "", loading: "lazy", draggable: "false" }),
      h(
        "span",
        { class: "marks" },
        photo.complete && h("span", {}, "✓ Complete"),
        photo.ungraded > 0 && h("span", {}, `${photo.ungraded} to grade`),
      ),
    ),
    h(
      "figcaption",
      {},
      h("div", { class: "name", title: photo.name }, h("bdi", {}, photo.name)),
      h("span", { class: "pn-faint" }, facts.filter(Boolean).join(" · ")),
      h(
        "button",
        { "aria-label": `History of ${photo.name}`, onclick: () => showHistory(photo) },
        "History",
      ),
    ),
  );
}

export class Wall {
  #name = h("input", {
    type: "search",
    class: "pn-grow",
    placeholder: "Find by name",
    "aria-label": "Name",
  });
  #split = choice("Split", SPLITS);
  #complete = choice("Complete", STATES);
  #ungraded = h("input", { type: "checkbox" });
  #cards = h("div", { class: "pn-wall" });
  #place = h("span", { class: "pn-faint", role: "status" });
  #back = h(
    "button",
    { class: "pn-button", "aria-label": "Previous page", onclick: () => this.#turn(-1) },
    "←",
  );
  #on = h(
    "button",
    { class: "pn-button", "aria-label": "Next page", onclick: () => this.#turn(1) },
    "→",
  );
  #offset = 0;
  #total = 0;
  #asked = 0;
  #typing;

  keys = [
    { keys: ["arrowleft"], label: "Previous page", run: () => this.#turn(-1) },
    { keys: ["arrowright"], label: "Next page", run: () => this.#turn(1) },
    { keys: ["/"], label: "Find by name", run: () => this.#name.focus() },
  ];

  constructor() {
    const oninput = ({ target }) => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => this.#go(0), target === this.#name ? TYPING_MS : 0);
    };
    const ungraded = h("label", { class: "pn-row" }, this.#ungraded, "Has ungraded fruit");
    const pager = h("div", { class: "pn-row" }, this.#place, this.#back, this.#on);
    const filters = h(
      "div",
      { class: "pn-row", oninput },
      this.#name,
      this.#split,
      this.#complete,
      ungraded,
      pager,
    );
    this.element = h("div", { class: "pn-browser" }, filters, this.#cards);
  }

  async load() {
    const asked = ++this.#asked;
    const page = await get("gallery", {
      name: this.#name.value.trim(),
      split: this.#split.value || null,
      complete: this.#complete.value || null,
      ungraded: this.#ungraded.checked,
      offset: this.#offset,
      limit: PAGE,
    });
    if (asked !== this.#asked) return;
    if (this.#offset && !page.photos.length) return this.#go(0);
    const last = this.#offset + page.photos.length;
    this.#total = page.total;
    this.#place.textContent = last
      ? `${number(this.#offset + 1)}–${number(last)} of ${number(page.total)}`
      : "";
    this.#back.disabled = !this.#offset;
    this.#on.disabled = last >= page.total;
    const clear = action("Clear the filters", () => this.#clear());
    redraw(this.#cards, page.photos, () =>
      last ? page.photos.map(card) : emptyState("No photo matches", "Try fewer filters.", clear),
    );
  }

  #turn(pages) {
    const offset = this.#offset + pages * PAGE;
    if (offset >= 0 && offset < this.#total) this.#go(offset);
  }

  async #go(offset) {
    this.#offset = offset;
    await this.load().catch((error) => notify(error.message));
    this.#cards.scrollTop = 0;
  }

  #clear() {
    this.#name.value = this.#split.value = this.#complete.value = "";
    this.#ungraded.checked = false;
    return this.#go(0);
  }
}
