// Pages of thumbnails, with their filters.

import { get, may, post, session } from "../api.js";
import { SiteMenu } from "../check/site-menu.js";
import { emptyState, fill, h, notify } from "../dom.js";
import { levelsOf, titleOf } from "../levels.js";
import { action, choice, redraw } from "../parts/pieces.js";
import { number } from "../parts/words.js";
import { goTo, setAddress } from "../shell.js";
import { showHistory } from "./history.js";
import { thumbnail } from "./thumbnail.js";

const PAGE = 40;
const TYPING_MS = 200;
const SPLITS = { train: "Training", val: "Validation", test: "Test", pool: "Not used yet" };
const STATES = [
  ["", "Complete or not"],
  ["complete", "Complete"],
  ["incomplete", "Not complete"],
  ["removed", "Removed"],
];
const LEAKED = "It is too like a photo that is used otherwise, so it counts in no figure.";
const GRADES = [
  ["", "Any grade"],
  ["none", "Has ungraded fruit"],
  ...Object.keys(session.questions).flatMap((name) =>
    levelsOf(name).map((level) => [`${name}:${level.id}`, `${titleOf(name)}: ${level.name}`]),
  ),
];

/** `move(photo, verb)` removes or restores it. */
function card(photo, boxes, removed, move) {
  const verb = removed ? "Restore" : "Remove";
  const fruit = photo.complete || photo.fruit ? `${photo.fruit} fruit` : "";
  return h(
    "figure",
    { class: "pn-card" },
    h(
      "button",
      {
        class: "open",
        "aria-label": `Open ${photo.name}`,
        disabled: removed,
        onclick: () => goTo("editor", { photo: photo.id }),
      },
      thumbnail(photo.id, boxes),
      h(
        "span",
        { class: "marks" },
        removed && h("span", {}, "Removed"),
        photo.complete && h("span", {}, "✓ Complete"),
        photo.crop && h("span", { title: "A picture of one fruit" }, "Crop"),
        photo.leaked && h("span", { title: LEAKED }, "Leaked"),
        !removed && photo.ungraded > 0 && h("span", {}, `${photo.ungraded} to grade`),
      ),
    ),
    h(
      "figcaption",
      {},
      h("div", { class: "name", title: photo.name }, h("bdi", {}, photo.name)),
      h("span", { class: "fruit" }, fruit),
      h("span", { class: "pn-faint" }, SPLITS[photo.split ?? "pool"]),
      h(
        "button",
        { "aria-label": `History of ${photo.name}`, onclick: () => showHistory(photo) },
        "History",
      ),
      may("reviewer") &&
        h(
          "button",
          { "aria-label": `${verb} ${photo.name}`, onclick: () => move(photo, verb.toLowerCase()) },
          verb,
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
  #split = choice("Use", [["", "Any use"], ...Object.entries(SPLITS)]);
  #complete = choice("Complete", STATES);
  #grade = choice("Grade", GRADES);
  #site = new SiteMenu("Any site");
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
  #moved = h("div", { class: "pn-row pn-moved", role: "status", hidden: true });
  #changed;
  #offset = 0;
  #total = 0;
  #asked = 0;
  #typing;

  keys = [
    { keys: ["arrowleft"], label: "Previous page", run: () => this.#turn(-1) },
    { keys: ["arrowright"], label: "Next page", run: () => this.#turn(1) },
    { keys: ["/"], label: "Find by name", run: () => this.#name.focus() },
  ];

  /** `changed` is called once a photo is removed or restored. */
  constructor(changed) {
    this.#changed = changed;
    const oninput = ({ target }) => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => this.#go(0), target === this.#name ? TYPING_MS : 0);
    };
    const pager = h("div", { class: "pn-row" }, this.#place, this.#back, this.#on);
    const filters = h(
      "div",
      { class: "pn-row", oninput },
      this.#name,
      this.#split,
      this.#complete,
      this.#grade,
      this.#site.element,
      pager,
    );
    this.element = h("div", { class: "pn-browser" }, filters, this.#cards, this.#moved);
  }

  /** Takes the filters and the page from an address. A value that no filter offers is dropped. */
  follow({ q = "", split, status, attribute, level, ungraded, site, page } = {}) {
    this.#site.chosen = site;
    this.#name.value = q;
    const grade = ungraded ? "none" : `${attribute}:${level}`;
    for (const [select, value] of [[this.#split, split], [this.#complete, status], [this.#grade, grade]]) {
      select.value = value;
      select.selectedIndex = Math.max(0, select.selectedIndex);
    }
    this.#offset = Number.isInteger(page) && page > 1 && page < 1e6 ? (page - 1) * PAGE : 0;
  }

  async load() {
    const asked = ++this.#asked;
    const [q, split, status] = [this.#name.value.trim(), this.#split.value, this.#complete.value];
    const [removed, ungraded] = [status === "removed", this.#grade.value === "none" || null];
    const [, attribute, level] = /^(.+):(.+)$/.exec(this.#grade.value) ?? [];
    const grade = { attribute, level, ungraded };
    const place = { page: this.#offset ? this.#offset / PAGE + 1 : null };
    const site = this.#site.chosen;
    this.#site.load();
    setAddress({ q, split, status, site, ...grade, ...place }, this.element);
    const page = await get("gallery", {
      name: q,
      split: split || null,
      complete: { complete: true, incomplete: false }[status],
      removed,
      site,
      ...grade,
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
    const draw = (photo) =>
      card(photo, page.boxes[photo.id], removed, (...which) => this.#move(...which));
    redraw(this.#cards, [page, removed], () =>
      last ? page.photos.map(draw) : emptyState("No photo matches", "Try fewer filters.", clear),
    );
  }

  async #move(photo, verb) {
    try {
      await post(`gallery/${verb}`, { photos: [photo.id] });
    } catch (error) {
      return notify(error.message, { lasting: true });
    }
    const told = `Removed ${photo.name}. Its labels are kept, under the Removed filter.`;
    const undo = action("Undo", () => this.#move(photo, "restore"));
    fill(this.#moved, h("span", { class: "pn-grow" }, told), undo).hidden = verb !== "remove";
    await this.#changed();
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
    this.follow();
    return this.#go(0);
  }
}
