// A person's choices about the selected fruit, as the server takes them.

import { outbox } from "../outbox.js";

const CURRENT = {
  remove: ({ choice }) => (choice ? choice === "remove" : null),
  cluster: ({ group }) => group,
};

/** `{done, undone}`: the choices that set `values` by aspect on some fruit, and their undoing. */
export function step(fruit, values) {
  const changes = fruit.flatMap((one) =>
    Object.entries(values)
      .map(([aspect, value]) => ({ one, aspect, value, was: CURRENT[aspect](one) }))
      .filter(({ value, was }) => value !== was),
  );
  const setting = (side) =>
    changes.map(({ one, aspect, ...sides }) => ({
      kind: "thinning",
      fruit: one.fruit_id,
      prediction: one.prediction,
      aspect,
      value: sides[side],
    }));
  return { done: setting("value"), undone: setting("was") };
}

/** Writes the choices that are not saved yet into a photo's plan, and marks their fruit. */
export function assumeWaiting(photo, plan) {
  const waiting = outbox.pending.filter((edit) => edit.plan?.photo === photo);
  for (const { fruit, prediction, aspect, value } of waiting.flatMap(({ changes }) => changes)) {
    const one = plan.fruit.find((f) => (fruit ? f.fruit_id === fruit : f.prediction === prediction));
    if (!one) continue;
    if (aspect === "cluster") one.group = value;
    else one.choice = value === null ? null : value ? "remove" : "keep";
    if (one.choice) one.remove = Number(one.choice === "remove");
    one.waiting = one.choice ?? "other";
  }
}

/** These fruit, and all that share a cluster with one of them. */
export function withClusters(fruit, plan) {
  const clusters = new Set(fruit.flatMap(({ cluster }) => cluster ?? []));
  return plan.fruit.filter((one) => fruit.includes(one) || clusters.has(one.cluster));
}
