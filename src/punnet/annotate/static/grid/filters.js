// The Grid's choice between fruit still to grade and answers to check, and the latter's filters.

import { answersTo } from "../answers.js";
import { get } from "../api.js";
import { button, fill, h, options } from "../dom.js";

export const DISPUTED = { id: ":disputed", name: "In dispute" };

const SPLITS = [["", "Any split"], ["train", "Train"], ["val", "Val"], ["test", "Test"]];
const CONFIDENCES = [
  ["", "Confidence"],
  ["0.6", "Model under 60%"],
  ["0.8", "Model under 80%"],
  ["disagrees", "Model disagrees"],
];

const UNFILTERED = { answer: "", author: "", photo: "", split: "", confidence: "" };
const TYPING_MS = 250;
// A mouse that is nudged in the middle of a word must not turn the rest of it into answers.
const DONE_TYPING_MS = 800;

export class Filters {
  #modes = ["To do", "Check answers"].map((label, index) =>
    button(label, () => this.#switch(index === 1)),
  );
  #fields = {
    answer: h("select", { "aria-label": "Grade" }),
    author: h("select", { "aria-label": "Annotator" }),
    photo: h("input", { type: "search", "aria-label": "Photo", placeholder: "Photo name" }),
    split: h("select", { "aria-label": "Split" }, options(SPLITS)),
    confidence: h("select", { "aria-label": "Confidence" }, options(CONFIDENCES)),
  };
  #changed;
  #attribute;
  #values = UNFILTERED;
  #typing;
  #typedAt = -Infinity;
  modes = h("div", { class: "pn-strip" }, this.#modes);
  element = h("div", { class: "pn-strip grid-filters" }, Object.values(this.#fields));

  constructor(changed) {
    this.#changed = changed;
    const { photo } = this.#fields;
    for (const [name, field] of Object.entries(this.#fields)) {
      field.addEventListener("input", () => {
        this.#values = { ...this.#values, [name]: field.value };
        clearTimeout(this.#typing);
        if (field !== photo) {
          field.blur(); // Keys go back to grading.
          return changed();
        }
        this.#typedAt = performance.now();
        this.#typing = setTimeout(changed, TYPING_MS);
      });
    }
    photo.addEventListener("keydown", ({ key, isComposing }) => {
      if (["Enter", "ArrowDown"].includes(key) && !isComposing) photo.blur();
    });
    this.show(null);
  }

  /** What is chosen, as JSON for `show` and `wantedBy`. Null means the fruit still to grade. */
  get chosen() {
    return this.element.hidden ? null : this.#values;
  }

  show(chosen) {
    this.element.hidden = !chosen;
    this.#modes[0].ariaPressed = !chosen;
    this.#modes[1].ariaPressed = Boolean(chosen);
    this.#values = { ...this.#values, ...chosen };
    for (const [name, field] of Object.entries(this.#fields)) {
      if (field.value !== this.#values[name]) field.value = this.#values[name];
    }
  }

  /** Shows the filters of an address, leaving out any that the lists don't offer. */
  showAddress(request) {
    const given = Object.keys(UNFILTERED).filter((name) => name in request);
    const offered = (name) =>
      ["photo", "author"].includes(name) ||
      [...this.#fields[name].options].some(({ value }) => value === String(request[name]));
    const values = given.filter(offered).map((name) => [name, String(request[name])]);
    const checking = request.mode === "check" || given.length > 0;
    this.show(checking ? { ...UNFILTERED, ...Object.fromEntries(values) } : null);
  }

  get address() {
    return this.chosen && { mode: "check", ...this.chosen };
  }

  /** Hands the keys back to the crops, as the person has turned to them. */
  letGo() {
    if (performance.now() > this.#typedAt + DONE_TYPING_MS) this.#fields.photo.blur();
  }

  /** Drops a search that is still being typed. */
  close() {
    clearTimeout(this.#typing);
  }

  /** Offers a question's own grades and authors. Choices last while the question does. */
  async offer(attribute) {
    const { answer, author } = this.#fields;
    if (attribute !== this.#attribute) {
      const answers = [...answersTo(attribute), DISPUTED].map(({ id, name }) => [id, name]);
      fill(answer, options([["", "Any grade"], ...answers]));
      fill(author, options([["", "Anybody"]]));
      this.#attribute = attribute;
      this.#values = { ...this.#values, answer: "", author: "" };
    }
    const known = await get("grid/authors", { attribute }).catch(() => []);
    const named = ({ id, name, kind }) => [id, kind === "model" ? `${name} (a model)` : name];
    const listed = [...author.options].map(({ value }) => Number(value));
    const unlisted = known.filter(({ id }) => !listed.includes(id));
    if (attribute !== this.#attribute) return;
    author.append(...options(unlisted.map(named)));
    author.value = this.#values.author;
  }

  #switch(checking) {
    this.show(checking ? {} : null);
    this.#changed();
  }
}

/** The server's `CropFilter` for what was chosen. */
export const wantedBy = (attribute, { answer, author, photo, split, confidence }) => ({
  attribute,
  answer: answer || null,
  author: Number(author) || null,
  photo: photo.trim(),
  split: split || null,
  confidence_below: Number(confidence) || null,
  model_disagrees: confidence === "disagrees",
});
