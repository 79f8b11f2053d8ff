// The controls that make up a policy.

import { session } from "../api.js";
import { h } from "../dom.js";
import { levelsOf } from "../levels.js";
import { choice, field } from "../parts/pieces.js";

export const percent = (share, digits = 1) =>
  share == null ? "–" : `${+(100 * share).toFixed(digits)}%`;

const steps = (first, last, step) =>
  Array.from({ length: Math.round((last - first) / step) + 1 }, (_, i) => first + i * step);

// Graders are mostly very sure, so the steps are finest near certainty.
const NEAR_CERTAIN = [0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999];
const SURENESS = [null, 0.02, ...steps(0.05, 0.9, 0.05), ...NEAR_CERTAIN];
const sureness = (value) => (value === null ? "best guess" : percent(value));

function sliders() {
  const { min_scale: scale, overlap_thresholds: ious } = session.gate;
  const scales = [0, 0.25, 0.5, 0.75, 1, 1.2, 1.5, 2, 3, 5, 10].map((by) => by * (scale || 1e-3));
  return [
    {
      key: "min_clear",
      label: "How sure it must be",
      hint: "That the fruit is no more hidden than that",
      stops: SURENESS,
      say: sureness,
    },
    {
      key: "iou_below",
      label: "Overlap with a neighbour",
      stops: [...steps(0.01, 0.5, 0.01), 0.75, 1],
      hint: "Of the area that their two boxes cover",
      say: (value) => `under ${percent(value)}`,
      unset: (policy) => ious[policy.max_overlap] ?? 1,
    },
    {
      key: "min_scale",
      label: "Smallest fruit",
      hint: "The share of the photo that its box covers",
      stops: scales.filter((value) => value <= 1),
      say: (value) => (value ? percent(value, 3) : "any size"),
      unset: () => scale,
    },
    {
      key: "min_confidence",
      label: "How sure that it is a fruit",
      stops: steps(0, 0.95, 0.05),
      say: (value) => (value ? percent(value) : "any found"),
    },
    !session.gate.reach_only && {
      key: "min_ripe",
      label: "How sure that it is ripe",
      stops: SURENESS,
      say: sureness,
    },
  ].filter(Boolean);
}

export class Thresholds {
  #policy;
  #draws = [];

  /** `changed` is called on every move of a control. */
  constructor(changed) {
    const set = (key, value) => {
      this.policy = { ...this.#policy, [key]: value };
      changed();
    };
    const label = "How hidden a fruit may be";
    const either = new Intl.ListFormat("en-GB", { type: "disjunction" });
    const names = levelsOf("occlusion").map(({ name }) => name);
    const upTo = (place) => either.format(names.slice(0, place + 1));
    const levels = levelsOf("occlusion").map(({ id }, place) => [id, upTo(place)]);
    const level = choice(label, levels);
    level.addEventListener("change", () => set("max_occlusion", level.value));
    this.#draws.push((policy) => (level.value = policy.max_occlusion));
    this.elements = [field(label, level), sliders().map((one) => this.#slider(one, set))];
  }

  get policy() {
    return this.#policy;
  }

  set policy(policy) {
    this.#policy = policy;
    for (const draw of this.#draws) draw(policy);
  }

  #slider({ key, label, hint, stops, say, unset = () => null }, set) {
    const tidy = (stop) => stop && +stop.toPrecision(6);
    const oninput = () => set(key, tidy(stops[input.value]));
    const max = stops.length - 1;
    const input = h("input", { type: "range", max, "aria-label": label, oninput });
    const said = h("b");
    this.#draws.push((policy) => {
      const value = policy[key] ?? unset(policy);
      const gaps = stops.map((stop) => Math.abs((stop ?? -1) - (value ?? -1)));
      input.value = gaps.indexOf(Math.min(...gaps));
      said.textContent = input.ariaValueText = say(value);
    });
    const note = hint && h("span", { class: "pn-faint pn-hint" }, hint);
    return h("div", {}, h("span", { class: "pn-spread" }, label, said), note, input);
  }
}
