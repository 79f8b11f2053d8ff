// What a review item asks of the reviewer, in order, and why in plain words.

import { percent } from "../answers.js";
import { levelName, titleOf } from "../levels.js";

export const [DETECTOR, OCCLUSION, CALL] = ["detector", "occlusion", "call"];
export const [BOX, THINNING, PHOTO] = ["box", "thinning", "photo"];
const [AGAINST_GATE, SUSPECT, REOPENED] = ["manual-vs-gate", "suspect-label", "reopened"];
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

/** A settled item, asking about `subject` once more. */
export const reopened = (item, subject) => ({ ...item, causes: [{ reason: REOPENED, subject }] });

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
  ...causesOf(item, BOX).map(({ evidence }) => ({ xyxy: evidence.found, label: "Model" })),
];

/** Why a question is asked with nothing to go by but the photo. */
export function explainBlind(item) {
  const why = !causesOf(item, subjectOf(item)).length
    ? "This fruit is graded twice, and needs your own answer before you see any other."
    : item.fruit.held_out
      ? "A random check: drawn from the photos kept for testing, for a certificate."
      : "A random check: drawn from the scored fruit, to see how the policy does.";
  return [why, "Go by the photo alone. Any other reason for review shows once you have answered."];
}

export function explain({ reason, subject, evidence }, item) {
  const topic = titleOf(subject).toLowerCase();
  if (subject === PHOTO && item.others.length) {
    return `${evidence.text} The dashed boxes are what the model found.`;
  }
  if (evidence?.text) return evidence.text;
  if (reason === REOPENED) return "Your ruling replaces the earlier answers.";
  if (reason === "annotators-disagree") {
    const given = item.answers.filter(({ attribute }) => attribute === subject);
    const levels = new Set(given.map(({ level }) => levelName(subject, level)));
    return `The answers on its ${topic} differ: ${[...levels].join(", ")}.`;
  }
  if (reason === SUSPECT) return suspicion(subject, evidence);
  if (reason === AGAINST_GATE) {
    return item.gate_call === "harvest"
      ? "Somebody found it not reachable, but the policy would reach for it."
      : "Somebody found it reachable, but the policy would not reach for it.";
  }
  if (subject === DETECTOR) {
    const sure = item.confidence === null ? "not" : `only ${percent(item.confidence)}`;
    return `The model is ${sure} sure that this is a fruit.`;
  }
  const level = modelLevel(item, subject);
  if (!level) return `The model is unsure of its ${topic}.`;
  const odds = percent(item.probabilities[subject][level]);
  return `The model is unsure of its ${topic}: ${levelName(subject, level)}, at ${odds}.`;
}

function suspicion(subject, { confidence, iou, labelled, odds }) {
  if (subject === DETECTOR) {
    return `Nobody boxed this, but the model is ${percent(confidence)} sure that it is a fruit.`;
  }
  if (subject === BOX) return `The model's box differs: the two overlap by ${percent(iou)}.`;
  const [given, other] = [labelled, likeliest(odds)].map((id) => levelName(subject, id));
  const sure = percent(odds[likeliest(odds)]);
  return `Graded ${given}, but a model that never saw this photo says ${other}, at ${sure}.`;
}
