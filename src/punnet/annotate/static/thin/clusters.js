// A photo's clusters, each with its figures before and after.

import { h } from "../dom.js";
import { number } from "../parts/words.js";
import { MEASURES, figure } from "./outcome.js";

function verdict({ fruit, removed, cap, later, meets_targets: meets }) {
  if (later) return "Less urgent";
  if (removed > cap) return "! Over the limit";
  if (meets) return removed ? "✓ Meets targets" : "✓ Loose enough";
  if (cap) return "! Still crowded";
  return fruit > 2 ? "! The limits allow none" : "! Too few to thin";
}

function card(cluster, plan, current, choose) {
  const { letter, fruit, removed, global_rank: rank, cluster_score: score } = cluster;
  const own = plan.fruit.filter((one) => one.cluster === cluster.cluster);
  const going = own.filter((one) => one.remove).map((one) => one.fruit_rank);
  const measure = ([name, [label, write, meaning]]) =>
    h(
      "span",
      { title: meaning },
      h("small", { class: "pn-faint" }, label),
      write(cluster[`${name}_before`]),
      removed > 0 && ` → ${write(cluster[`${name}_after`])}`,
    );
  const idle = cluster.later ? "leave for later" : "keep all";
  const advice = removed ? `remove no. ${going.sort((a, b) => a - b).join(", ")}` : idle;
  const said = verdict(cluster);
  const facts = [
    `${fruit} fruit`,
    `urgency ${figure(score)}`,
    plan.among > plan.clusters.length && `no. ${number(rank)} of ${number(plan.among)} overall`,
    own.some((one) => one.uncertain) && "rests on an uncertain fruit (?)",
    ...new Set(own.flatMap((one) => (one.chosen_by ? `changed by ${one.chosen_by}` : []))),
  ];
  return h(
    "button",
    { "aria-current": String(cluster === current), onclick: () => choose(cluster) },
    h(
      "span",
      { class: "pn-spread" },
      h("b", {}, `${letter}: ${advice}`),
      h("span", { class: said.startsWith("!") ? "pn-trouble" : "pn-faint" }, said),
    ),
    h("span", { class: "thin-figures" }, Object.entries(MEASURES).map(measure)),
    h("small", { class: "pn-faint" }, facts.filter(Boolean).join(" · ")),
  );
}

const loneCard = (one, current, choose) =>
  h(
    "button",
    { "aria-current": String(one === current), onclick: () => choose(one) },
    h("b", {}, "Lone fruit: remove it"),
    h("small", { class: "pn-faint" }, `chosen by ${one.chosen_by}`),
  );

/** What can be zoomed to: the clusters, and the lone fruit that are to go. */
export const placesOf = (plan) => [...plan.clusters, ...plan.fruit.filter(({ view }) => view)];

export function clusterCards(plan, current, choose) {
  return [
    placesOf(plan).map((one) =>
      one.cluster ? card(one, plan, current, choose) : loneCard(one, current, choose),
    ),
    !plan.clusters.length && h("p", {}, "No fruit here are close enough to form a cluster."),
    plan.notes.map((note) => h("p", { class: "pn-faint" }, note)),
  ];
}

const OUTLINES = {
  label: "labelled outline",
  "sam-accepted": "accepted outline",
  sam: "suggested outline",
  ellipse: "no outline yet",
};

/** One line about one fruit. */
export function fruitFacts(one) {
  const facts = [
    one.cluster ? `${one.letter}${one.fruit_rank}: score ${figure(one.fruit_score)}` : "Lone fruit",
    one.cluster && `spacing ${figure(one.spacing)}`,
    one.smi != null && `shape ${figure(one.smi)}`,
    one.ripeness,
    OUTLINES[one.outline],
    one.uncertain && `uncertain: ${one.uncertain.replace("detector", "detection")}`,
  ];
  return facts.filter(Boolean).join(" · ");
}
