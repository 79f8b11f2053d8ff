// What a review item asks of the reviewer, in order, and why in plain words.

import { percent } from "../answers.js";
import { levelName, titleOf } from "../levels.js";

export const [DETECTOR, OCCLUSION, CALL] = ["detector", "occlusion", "call"];
const AGAINST_GATE = "manual-vs-gate";

/** The subjects to rule on: whether it is a fruit first, and the call last. */
export function subjectsOf({ causes }) {
  // A new occlusion grade can change the gate's mind. If it doesn't, the item comes back.
  const regraded = causes.some(({ subject }) => subject === OCCLUSION);
  const open = causes.filter(({ reason }) => !(regraded && reason === AGAINST_GATE));
  const place = (subject) => (subject === CALL) - (subject === DETECTOR);
  return [...new Set(open.map(({ subject }) => subject))].sort((a, b) => place(a) - place(b));
}

export const subjectOf = (item) => subjectsOf(item)[item.step ?? 0];

export const againstGate = (item) =>
  subjectOf(item) === CALL && item.causes.some(({ reason }) => reason === AGAINST_GATE);

/** The model's likeliest level, if it has scored this fruit. */
export function modelLevel(item, attribute) {
  const odds = Object.entries(item.probabilities[attribute] ?? {});
  return odds.sort((a, b) => b[1] - a[1])[0]?.[0];
}

/** What a ruling on `attribute` had in sight, and so settles. */
export const inSightOf = (item, attribute) => ({
  suggested: attribute === CALL ? item.gate_call : modelLevel(item, attribute),
  seen: item.answers.filter((answer) => answer.attribute === attribute).map(({ id }) => id),
});

export function explain({ reason, subject }, item) {
  const topic = titleOf(subject).toLowerCase();
  if (reason === "annotators-disagree") return `The answers on its ${topic} differ.`;
  if (reason === AGAINST_GATE) {
    return item.gate_call === "harvest"
      ? "Called unsafe to reach, but the gate accepts it."
      : "Called safe to reach, but the gate refuses it.";
  }
  if (reason !== "uncertain") return `Queued as ${reason}: ${topic}.`;
  if (subject === DETECTOR) {
    const sure = item.confidence === null ? "not" : `only ${percent(item.confidence)}`;
    return `The detector is ${sure} sure that this is a fruit.`;
  }
  const level = modelLevel(item, subject);
  if (!level) return `The model is unsure of its ${topic}.`;
  const odds = percent(item.probabilities[subject][level]);
  return `The model is unsure of its ${topic}: ${levelName(subject, level)}, at ${odds}.`;
}
