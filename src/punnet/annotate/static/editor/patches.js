// An edit is a list of [fruit, patch] pairs. This makes them, and turns them into the server's
// changes and into a memo from which the edit can be shown done or undone.

import { newKey } from "../outbox.js";
import { alike, closest, hull } from "./boxes.js";
import { boundsOf, within } from "./masks.js";
import { BLANK, SAME_FRUIT_IOU } from "./photo.js";

/** Patches a fruit, which confirms it unless the patch says otherwise. Without one, adds one. */
export function revise(photo, fruit, patch) {
  const { xyxy = fruit.xyxy, ...rest } = { state: "confirmed", ...patch };
  if (fruit && fruit.state !== "suggested") {
    const moved = xyxy !== fruit.xyxy;
    if (moved && fruit.mask && !("mask" in rest)) rest.mask = within(fruit.mask, xyxy);
    return [[fruit, { ...rest, xyxy, ...(moved && fruit.proposal && { proposal: null }) }]];
  }
  const { prediction, hints = {}, proposal = null } = fruit ?? {};
  const advice = { prediction, hints, proposal, suggested: fruit && true };
  const added = { ...BLANK, ref: newKey(), state: "deleted", xyxy, ...advice };
  // A suggestion that is accepted as it stands is accepted with its outline.
  const whole = proposal && rest.state === "confirmed" && xyxy === fruit.xyxy;
  if (whole && !("mask" in rest)) rest.mask = proposal;
  const suggestions = () => photo.fruit.filter(({ state }) => state === "suggested");
  const answered = fruit ?? closest(suggestions(), xyxy, SAME_FRUIT_IOU);
  return [[added, rest], ...(answered ? [[answered, { state: "deleted" }]] : [])];
}

/** The patch that answers a question in sight of the fruit's present answer. */
export function graded(fruit, attribute, level) {
  const grades = fruit?.grades ?? {};
  return { grades: { ...grades, [attribute]: { level, seen: grades[attribute]?.seen ?? [] } } };
}

/** The patch that sets a mask. A box that fitted the old mask fits the new; others only grow. */
export function masked(fruit, mask) {
  if (!mask) return { mask };
  const fitted = !fruit || (fruit.mask && alike(fruit.xyxy, boundsOf(fruit.mask), 0));
  const xyxy = fitted ? boundsOf(mask) : hull([...fruit.xyxy, ...boundsOf(mask)]);
  return fruit && alike(xyxy, fruit.xyxy, fitted ? 0 : 1) ? { mask } : { mask, xyxy };
}

/** What the edit `key` sends and remembers. `bySam` says that its masks were accepted as made. */
export function describe(key, photo, pairs, { complete, bySam = false }) {
  const changes = [];
  const steps = [];
  for (const [fruit, patch] of pairs) {
    const changed = Object.keys(patch).filter((field) => patch[field] !== fruit[field]);
    const part = (whole) => Object.fromEntries(changed.map((field) => [field, whole[field]]));
    const after = part(patch);
    if (fruit.state !== "suggested") changes.push(...changesOf(photo, fruit, after, bySam));
    steps.push({ base: baseOf({ box_parent: key, ...fruit }, after), before: part(fruit), after });
  }
  if (complete !== undefined) changes.push({ kind: "complete", photo: photo.id, value: complete });
  return { changes, memo: { photo: photo.id, steps, complete } };
}

/** Enough of a fruit to bring it back once the server no longer lists it. */
export function baseOf(fruit, after) {
  return { ...fruit, proposal: null, mask: after.state === "deleted" ? fruit.mask : null };
}

/** What shows once the edit `key` has taken a memo to its "before" or "after" `side`. */
export function effectOf(key, { photo, steps, complete }, side) {
  const stepTo = ({ base, [side]: set }) => ({
    base,
    set: {
      ...set,
      ...("xyxy" in set && { box_parent: key }),
      ...("mask" in set && { mask_parent: key }),
    },
  });
  const marked = complete === undefined ? undefined : complete === (side === "after");
  return { key, photo, steps: steps.map(stepTo), complete: marked };
}

function changesOf(photo, old, { state, xyxy, mask, grades = {} }, bySam) {
  const fruit = old.ref;
  const changes = [];
  if (!old.box_parent) {
    const { prediction, suggested } = old;
    const added = { fruit, photo: photo.id, xyxy: old.xyxy, prediction, suggested, state };
    changes.push({ kind: "add", ...added });
  } else if (state) {
    changes.push({ kind: "state", fruit, value: state, parent: old.box_parent });
  }
  if (xyxy) changes.push({ kind: "box", fruit, value: xyxy, parent: old.box_parent });
  if (mask !== undefined) {
    const suggested = bySam || (mask !== null && mask === old.proposal);
    changes.push({ kind: "mask", fruit, value: mask, parent: old.mask_parent, suggested });
  }
  for (const [attribute, grade] of Object.entries(grades)) {
    if (grade === old.grades[attribute]) continue;
    // A suggestion is shown only until the fruit has an answer.
    const suggested = old.grades[attribute] ? null : old.hints[attribute];
    const { level, seen } = grade;
    // An answer that has seen none can only be following this person's own, just given.
    const amends = attribute in old.grades && !seen.length;
    changes.push({ kind: "grade", fruit, attribute, level, seen, suggested, amends });
  }
  return changes;
}
