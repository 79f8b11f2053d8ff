// The question that an item now asks, and the edit that each answer makes.

import { NOT_A_FRUIT, answerChange, answersTo, stateChange } from "../answers.js";
import { session } from "../api.js";
import { CANT_TELL, levelsOf, titleOf } from "../levels.js";
import {
  BOX,
  CALL,
  DETECTOR,
  OCCLUSION,
  PHOTO,
  THINNING,
  againstGate,
  causesOf,
  inSightOf,
  isBlind,
  subjectOf,
} from "./steps.js";

/**
 * `{title, main, other}`. An answer has a `name`, a `key`, its `changes` and any `finding`. `then`
 * is "close" if it ends the item whatever else was asked, "edit" or "plan" for another tab, or
 * "reopen" to ask about its `subject` again.
 */
export function questionFor(item) {
  const subject = subjectOf(item);
  return subject ? (QUESTIONS[subject] ?? graded)(item, subject) : settled(item);
}

function settled({ fruit }) {
  const subjects = fruit.state === "rejected" ? [DETECTOR] : Object.keys(session.questions);
  const main = subjects.slice(0, 9).map((subject, place) => ({
    name: subject === DETECTOR ? "Whether it is a fruit" : titleOf(subject),
    key: String(place + 1),
    then: "reopen",
    subject,
  }));
  return { title: "To rule again, choose the question", main, other: [] };
}

const notAFruit = ({ fruit }) => ({
  ...NOT_A_FRUIT,
  changes: [stateChange(fruit, "rejected")],
  finding: "box",
  then: "close",
});

const wrongBox = ({ fruit }) => ({
  name: "The box is wrong",
  key: "b",
  changes: [{ kind: "settle", photo: fruit.photo, fruit: fruit.id, subject: BOX }],
  finding: "box",
  then: "edit",
});

const settling = (item, subject) =>
  causesOf(item, subject).map(({ basis }) => ({
    kind: "settle",
    photo: item.fruit.photo,
    fruit: subject === PHOTO ? null : item.fruit.id,
    subject,
    basis,
  }));

function findingOf(item, attribute, level) {
  if (level === CANT_TELL || isBlind(item)) return undefined;
  if (attribute === CALL && item.gate_call && level !== item.gate_call) return "rule";
  const given = item.answers.filter((one) => one.attribute === attribute);
  const overturns = given.some((one) => ![level, CANT_TELL].includes(one.level));
  return !overturns ? undefined : attribute === CALL ? "call" : "grade";
}

const grading = (item, attribute) => (level) => ({
  ...level,
  changes: [answerChange(item.fruit, attribute, level.id, inSightOf(item, attribute))],
  finding: findingOf(item, attribute, level.id),
});

function graded(item, attribute) {
  const answers = answersTo(attribute).slice(0, -1).map(grading(item, attribute));
  const question = {
    title: session.questions[attribute].question || titleOf(attribute),
    main: answers.slice(0, -1),
    other: [answers.at(-1), notAFruit(item), ...(isBlind(item) ? [] : [wrongBox(item)])],
  };
  if (!againstGate(item)) return question;
  for (const answer of question.main) {
    const rule = answer.finding === "rule";
    answer.definition = rule ? "The policy is wrong here." : "The policy is right.";
  }
  const given = item.fruit.grades[OCCLUSION]?.level;
  const regrades = levelsOf(OCCLUSION)
    .filter(({ id }) => id !== given)
    .map(grading(item, OCCLUSION))
    .map((one) => ({ ...one, finding: "grade", definition: "The occlusion grade was wrong." }));
  return { ...question, main: [...question.main, ...regrades] };
}

const QUESTIONS = {
  [DETECTOR]: (item) => ({
    title: "Is this a fruit?",
    main: [
      { name: "It is a fruit", key: "f", changes: [stateChange(item.fruit, "confirmed")] },
      notAFruit(item),
    ],
    other: [wrongBox(item)],
  }),
  [BOX]: (item) => {
    const { id, box_parent: parent } = item.fruit;
    const value = causesOf(item, BOX)[0].evidence.found;
    const moved = { changes: [{ kind: "box", fruit: id, value, parent }], finding: "box" };
    return {
      title: "Which box fits the fruit?",
      main: [
        { name: "Keep the solid box", key: "k", changes: settling(item, BOX) },
        // Its other questions were about the old box, and come back if they still stand.
        { name: "Use the model's", key: "d", ...moved, then: "close" },
      ],
      other: [notAFruit(item), { ...wrongBox(item), name: "Neither: redraw it" }],
    };
  },
  [THINNING]: (item) => ({
    title: "Can the thinning plan stand as it is?",
    main: [{ name: "It can stand", key: "k", changes: settling(item, THINNING) }],
    other: [{ name: "See the plan", key: "p", then: "plan" }, notAFruit(item)],
  }),
  [PHOTO]: (item) => ({
    title: "Should the models learn from this photo?",
    main: [
      { name: "Box its fruit", key: "b", definition: "Then mark it complete.", then: "edit" },
      {
        name: "Leave it",
        key: "k",
        definition: "It is not asked about again.",
        changes: settling(item, PHOTO),
      },
    ],
    other: [],
  }),
};
