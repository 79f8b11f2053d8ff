// How levels are keyed and coloured, the same on every screen.

import { session } from "./api.js";
import { h } from "./dom.js";

export const CANT_TELL = "cant-tell";
export const ABSTENTION = { id: CANT_TELL, name: "Can't tell", key: "c" };

// Okabe and Ito's palette, which colour-blind eyes tell apart. Text always goes with a colour.
const PALETTE = ["#56b4e9", "#f0e442", "#e69f00", "#cc79a7", "#009e73", "#d55e00", "#0072b2"];

/** An attribute's levels, each with its `key` and `colour`. Calls are h and s, others digits. */
export function levelsOf(attribute) {
  return session.questions[attribute].levels.map((level, index) => ({
    ...level,
    key: attribute === "call" ? level.id[0] : String(index + 1),
    colour: PALETTE[attribute === "call" ? index * 2 : index % PALETTE.length],
  }));
}

export const titleOf = (attribute) =>
  attribute === "call"
    ? "Harvest call"
    : attribute[0].toUpperCase() + attribute.slice(1).replaceAll("_", " ");

export const levelName = (attribute, id) =>
  [...levelsOf(attribute), ABSTENTION].find((level) => level.id === id)?.name ?? id;

export const swatch = ({ colour }) =>
  h("i", { class: "pn-swatch", style: `--level: ${colour ?? "transparent"}` });
