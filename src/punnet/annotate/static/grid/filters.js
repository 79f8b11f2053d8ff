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
  modes = h("div", { class: "pn-strip" }, this.#modes);
  element = h("div", { class: "pn-strip grid-filters" }, Object.values(this.#fields));

  constructor(changed) {
    this.#changed = changed;
    this.element.addEventListener("change", ({ target }) => {
      target.blur(); // Keys go back to grading.
      changed();
    });
    this.show(null);
  }

  /** What is chosen, as JSON for `show` and `wantedBy`. Null means the fruit still to grade. */
  get chosen() {
    const values = Object.entries(this.#fields).map(([name, field]) => [name, field.value]);
    return this.element.hidden ? null : Object.fromEntries(values);
  }

  show(chosen) {
    this.element.hidden = !chosen;
    this.#modes[0].ariaPressed = !chosen;
    this.#modes[1].ariaPressed = Boolean(chosen);
    for (const [name, value] of Object.entries(chosen ?? {})) this.#fields[name].value = value;
  }

  /** Offers a question's own grades and authors. Choices last while the question does. */
  async offer(attribute) {
    const { answer, author } = this.#fields;
    if (attribute !== this.#attribute) {
      const answers = [...answersTo(attribute), DISPUTED].map(({ id, name }) => [id, name]);
      fill(answer, options([["", "Any grade"], ...answers]));
      fill(author, options([["", "Anybody"]]));
      this.#attribute = attribute;
    }
    const known = await get("grid/authors", { attribute }).catch(() => []);
    const named = ({ id, name, kind }) => [id, kind === "model" ? `${name} (a model)` : name];
    const listed = [...author.options].map(({ value }) => Number(value));
    const unlisted = known.filter(({ id }) => !listed.includes(id));
    if (attribute === this.#attribute) author.append(...options(unlisted.map(named)));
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
