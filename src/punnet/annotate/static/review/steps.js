// What a review item asks of the reviewer, in order, and why in plain words.

import { percent } from "../answers.js";
import { levelName, titleOf } from "../levels.js";

export const [DETECTOR, OCCLUSION, CALL] = ["detector", "occlusion", "call"];
export const [BOX, THINNING, PHOTO] = ["box", "thinning", "photo"];
const [AGAINST_GATE, SUSPECT] = ["manual-vs-gate", "suspect-label"];
const PLACES = { [DETECTOR]: -2, [BOX]: -1, [CALL]: 1, [THINNING]: 2 };

const clashes = ({ reason, subject }) => reason === AGAINST_GATE && subject === CALL;

export const isBlind = (item) => item.blind.length > 0;

/** The subjects to rule on: whether it is a fruit first, and the call after its grades. */
export function subjectsOf({ causes, blind }) {
  // A blind call comes first, so that no grade just given colours it.
  if (blind.length) return blind.toSorted((a, b) => (b === CALL) - (a === CALL));
  // A new grade or box can change the gate's mind. If it doesn't, the item comes back.
  const changing = causes.some(({ subject }) => [OCCLUSION, BOX].includes(subject));
  const open = causes.filter((cause) => !(changing && clashes(cause)));
  const place = (subject) => PLACES[subject] ?? 0;
  return [...new Set(open.map(({ subject }) => subject))].sort((a, b) => place(a) - place(b));
}

export const subjectOf = (item) => subjectsOf(item)[item.step ?? 0];

export const causesOf = (item, subject) => item.causes.filter((one) => one.subject === subject);

export const againstGate = (item) => subjectOf(item) === CALL && item.causes.some(clashes);

/** The causes that doubt a grade, each with the `odds` of a model that never saw it. */
export const suspicionsOf = (item) => item.causes.filter(({ evidence }) => evidence?.odds);

const likeliest = (odds = {}) => Object.entries(odds).sort((a, b) => b[1] - a[1])[0]?.[0];

/** The model's likeliest level, if it has scored this fruit. */
export const modelLevel = (item, attribute) => likeliest(item.probabilities[attribute]);

/** What a ruling on `attribute` had in sight, and so settles. */
export const inSightOf = (item, attribute) => ({
  suggested: attribute === CALL ? item.gate_call : modelLevel(item, attribute),
  seen: item.answers.filter((answer) => answer.attribute === attribute).map(({ id }) => id),
});

/** The other boxes worth drawing. */
export const marksOf = (item) => [
  ...item.others.map((xyxy) => ({ xyxy })),
  ...causesOf(item, BOX).map(({ evidence }) => ({ xyxy: evidence.found, label: "Detector" })),
];

/** Why a question is asked with nothing to go by but the photo. */
export function explainBlind(item) {
  const why = !causesOf(item, subjectOf(item)).length
    ? "This fruit is graded twice, and needs your own answer before you see any other."
    : item.fruit.held_out
      ? "An audit: drawn at random from the held-out photos, for a certificate."
      : "An audit: drawn at random from the scored fruit, to check the gate.";
  return [why, "Go by the photo alone. Any other reason for review shows once you have answered."];
}

export function explain({ reason, subject, evidence }, item) {
  const topic = titleOf(subject).toLowerCase();
  if (subject === PHOTO && item.others.length) {
    return `${evidence.text} The dashed boxes are what the detector found.`;
  }
  if (evidence?.text) return evidence.text;
  if (reason === "annotators-disagree") return `The answers on its ${topic} differ.`;
  if (reason === SUSPECT) return suspicion(subject, evidence);
  if (reason === AGAINST_GATE) {
    return item.gate_call === "harvest"
      ? "Called unsafe to reach, but the gate accepts it."
      : "Called safe to reach, but the gate refuses it.";
  }
  if (subject === DETECTOR) {
    const sure = item.confidence === null ? "not" : `only ${percent(item.confidence)}`;
    return `The detector is ${sure} sure that this is a fruit.`;
  }
  const level = modelLevel(item, subject);
  if (!level) return `The model is unsure of its ${topic}.`;
  const odds = percent(item.probabilities[subject][level]);
  return `The model is unsure of its ${topic}: ${levelName(subject, level)}, at ${odds}.`;
}

function suspicion(subject, { confidence, iou, labelled, odds }) {
  if (subject === DETECTOR) {
    return `Nobody boxed this, but the detector is ${percent(confidence)} sure that it is a fruit.`;
  }
  if (subject === BOX) return `The detector boxes this fruit differently (IoU ${iou}).`;
  const [given, other] = [labelled, likeliest(odds)].map((id) => levelName(subject, id));
  const sure = percent(odds[likeliest(odds)]);
  return `Graded ${given}, but a model that never saw this photo says ${other}, at ${sure}.`;
}
