// The method, targets and weights as live controls. Changes stay in this browser.

import { get, storagePrefix } from "../api.js";
import { button, fill, h } from "../dom.js";
import { choice, section } from "../parts/pieces.js";
import { share } from "./outcome.js";

const SLOT = `${storagePrefix}thin:rules`;
const TERMS = { crowding: "Crowding", ripeness: "Unripeness", shape: "Poor shape" };
const METHODS = [
  ["best", "Best: keeps the best fruit"],
  ["ranked", "Ranked: in order of score"],
];

const own = await get("thin/settings");

export class Rules {
  /** The settings that differ from the project's. */
  changes = JSON.parse(localStorage.getItem(SLOT)) ?? {};
  element = h("div", { class: "thin-rules pn-stack" });
  #reset = button("Back to the project's settings", () => {
    this.#change({});
    this.#draw();
  });
  #changed;

  constructor(changed) {
    this.#changed = changed;
    this.#draw();
  }

  get query() {
    return { rules: JSON.stringify(this.changes) };
  }

  #change(changes) {
    this.changes = changes;
    localStorage.setItem(SLOT, JSON.stringify(changes));
    this.#reset.hidden = !Object.keys(changes).length;
    this.#changed();
  }

  #slider(label, [name, term], min, max, write = String, step = 0.05) {
    const from = (settings) => (term ? settings[name]?.[term] : settings[name]);
    const value = from(this.changes) ?? from(own);
    const shown = h("output", {}, write(value));
    const oninput = ({ target: { valueAsNumber: now } }) => {
      shown.value = write(now);
      this.#change({
        ...this.changes,
        [name]: term ? { ...this.changes[name], [term]: now } : now,
      });
    };
    const range = { type: "range", min, max: Math.max(max, value), step, value, oninput };
    return h(
      "label",
      {},
      label,
      h("input", { ...range, name: term ? `${name}.${term}` : name }),
      shown,
    );
  }

  /** The first level: a number of clusters, or a share such as "25%". */
  #howMany() {
    const now = String(this.changes.clusters ?? own.clusters);
    const most = h("input", { type: "text", inputmode: "numeric", name: "clusters" });
    const unit = choice("Number or share", [
      ["%", "%"],
      ["", "clusters"],
    ]);
    [most.value, unit.value] = [parseFloat(now), now.endsWith("%") ? "%" : ""];
    most.oninput = unit.onchange = () => {
      most.pattern = unit.value ? "100|[0-9]{1,2}([.][0-9]+)?" : "[0-9]{1,9}";
      most.title = unit.value ? "A share from 0 to 100" : "A whole number";
      if (most.value && most.reportValidity()) {
        this.#change({ ...this.changes, clusters: most.value + unit.value });
      }
    };
    const title = "Of the clusters that need thinning in all photos, as last planned";
    return h("div", { class: "thin-most", title }, h("label", {}, "Thin the most urgent", most), unit);
  }

  #draw() {
    const method = choice("Method", METHODS);
    method.value = this.changes.method ?? own.method;
    method.onchange = () => {
      this.#change({ ...this.changes, method: method.value });
      method.blur();
    };
    const weights = (name) =>
      Object.entries(TERMS).map(([term, label]) => this.#slider(label, [name, term], 0, 1));
    this.#reset.hidden = !Object.keys(this.changes).length;
    fill(
      this.element,
      this.#howMany(),
      section(
        "Targets and limits for each cluster",
        method,
        this.#slider("Touching under", ["contact_target"], 0.05, 1, share),
        this.#slider("Spacing at least", ["spacing_target"], 0, 2),
        this.#slider("Share to remove", ["max_share"], 0, 0.8, share),
        this.#slider("Most to remove", ["max_removed"], 0, 10, String, 1),
      ),
      h(
        "details",
        {},
        h("summary", {}, "What counts most"),
        section("Which cluster first", weights("cluster_weights")),
        section("Which fruit first, when ranked", weights("fruit_weights")),
      ),
      this.#reset,
    );
  }
}
