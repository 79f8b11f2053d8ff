// How levels are keyed and coloured, the same on every screen.

import { session } from "./api.js";

export const CANT_TELL = "cant-tell";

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
  id === CANT_TELL ? "Can't tell" : (levelsOf(attribute).find((l) => l.id === id)?.name ?? id);
