// The policy lab: thresholds on the left, what they do in the middle, the certificate on the right.

import { get, may, post, session } from "../api.js";
import { emptyState, fill, h, notify, options } from "../dom.js";
import { action, choice, field, table } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";
import { JobLine } from "../shared/follow-job.js";
import { CertificatePanel, TRUTHS, numberBox, shareIn } from "./certificate.js";
import { Flips } from "./flips.js";
import { Thresholds } from "./thresholds.js";
import { comparison, tradeOff } from "./trade-off.js";

const rulings = (all) => [
  h("summary", {}, `Reviewers found the rule wrong on ${count(all.length, "fruit", "fruit")}`),
  table(
    ["Their call", "Reviewer", "Note"],
    all.map(({ call, reviewer, note }) => [call, reviewer, note]),
  ),
];

export function create(root) {
  const certificate = new CertificatePanel(() => load("certified"));
  if (!may("reviewer")) {
    const why = "It shows what models say of held-out photos, which you may be asked to judge.";
    fill(root, emptyState("The policy lab is for reviewers", why), certificate.element);
    return { keys: () => [], shown: () => certificate.load() };
  }

  const thresholds = new Thresholds(compare);
  const [start, baseline] = [choice("Start from", []), choice("Compare with", [])];
  const truth = choice("Truth", TRUTHS);
  const source = choice("Fruit", []);
  const name = h("input", { type: "text", "aria-label": "Name", placeholder: "Name to save as" });
  const risk = numberBox("Unsafe accepted on val", 5, 0, 100);
  const remove = action("Delete", deleteChosen);
  const [gained, lost] = [new Flips("Only this policy takes"), new Flips("Only the other takes")];
  const hint = h(
    "p",
    { class: "pn-faint", hidden: true },
    "Move a slider, or compare with another policy, to see the fruit that change.",
  );
  const figures = h("div", { class: "pn-trade-off" });
  const advice = h("div", { class: "pn-row" }, "Reading the stored scores…");
  const overruled = h("details");
  const job = new JobLine("evaluate", { ended: () => load() });
  let [policies, asking, again] = [[], false, false];

  const named = (select) => policies.find((one) => one.name === select.value);
  const scoreVal = async () => job.busy || job.watch(await post("evaluation/val"));

  function adopt(policy) {
    thresholds.policy = policy;
    compare();
  }

  function startAgain() {
    const saved = named(start).origin === "saved";
    remove.hidden = !saved;
    name.value = saved ? start.value : "";
    adopt(named(start).thresholds);
  }

  /** One question at a time, so that a drag never queues up answers that are already old. */
  async function compare() {
    again = asking;
    if (asking || !thresholds.policy) return;
    asking = true;
    const { policy } = thresholds;
    const view = { baseline: named(baseline).thresholds, truth: truth.value, source: source.value };
    try {
      draw(await post("policies/lab/compare", { policy, ...view }));
    } catch (error) {
      notify(error.message);
    }
    asking = false;
    if (again) compare();
  }

  function draw(answer) {
    const pick = (sureness) => adopt({ ...thresholds.policy, min_clear: sureness });
    const { fpr, recall } = answer.policy;
    const unjudged = "Error rates need scored val photos with both safe and unsafe fruit.";
    const where = source.value === "val" ? "in val" : "scored";
    const judged = fpr !== null && recall !== null;
    fill(
      figures,
      judged ? tradeOff(answer, pick) : h("p", { class: "pn-faint" }, unjudged),
      answer.fruit > 0 && comparison(answer, baseline.value, where),
    );
    gained.element.hidden = lost.element.hidden = !answer.fruit;
    hint.hidden = !answer.fruit || answer.gained.count + answer.lost.count > 0;
    gained.show(answer.gained);
    lost.show(answer.lost);
  }

  function offer(select, pairs, wanted) {
    fill(select, options(pairs));
    select.value = wanted.find((one) => pairs.some(([value]) => value === one));
  }

  async function load(chosen) {
    const [listed, lab] = await Promise.all([get("policies"), get("policies/lab")]);
    policies = listed;
    root.classList.remove("loading");
    const pairs = listed.map((one) => [one.name, one.name + (one.refusal ? " (lapsed)" : "")]);
    offer(start, pairs, [chosen, start.value, session.gate.policy]);
    offer(baseline, pairs, [baseline.value, session.gate.policy]);
    const scored = `${lab.scored_in_part ? "The newest " : ""}${number(lab.scored)} scored fruit`;
    const sources = [lab.scored && ["scored", scored], ["val", `${number(lab.val)} fruit in val`]];
    const larger = lab.scored > lab.val ? "scored" : "val";
    offer(source, sources.filter(Boolean), [source.value, larger]);
    if (!lab.judged[truth.value] || !thresholds.policy) {
      truth.value = lab.judged.calls ? "calls" : "proxy";
    }
    truth.options[0].disabled = !lab.judged.calls;
    const unscored = lab.unscored_val > 0 && [
      `The models in use have not scored ${count(lab.unscored_val, "val photo")}.`,
      action("Score them", scoreVal, "primary"),
    ];
    fill(overruled, lab.overruled.length > 0 && rulings(lab.overruled));
    fill(advice, lab.lacking ?? unscored);
    if (chosen || !thresholds.policy) startAgain();
    else compare();
  }

  async function save() {
    const saved = await post("policies/save", { name: name.value, policy: thresholds.policy });
    notify(`Saved. Choose “${saved}” wherever a policy is asked for.`);
    await load(saved);
  }

  async function deleteChosen() {
    if (!confirm(`Delete the policy “${start.value}”?`)) return;
    await post("policies/delete", { name: start.value });
    await load(session.gate.policy);
  }

  async function suggest() {
    if (!risk.reportValidity()) return;
    adopt(await post("policies/lab/suggest", { risk: shareIn(risk), truth: truth.value }));
  }

  start.addEventListener("change", startAgain);
  for (const select of [baseline, truth, source]) select.addEventListener("change", compare);
  const row = (...parts) => h("div", { class: "pn-row" }, parts);
  const controls = h(
    "div",
    { class: "pn-panel pn-stack pn-thresholds" },
    field("Start from", start),
    thresholds.elements,
    row("Best at an FPR of", risk, "%", action("Find", suggest)),
    row(name, action("Save", save, "primary"), remove),
  );
  const results = h(
    "div",
    { class: "pn-panel pn-stack" },
    row(field("Compare with", baseline), field("Rates on val, by", truth), field("Show", source)),
    [advice, job.element, figures, gained.element, lost.element, hint, overruled],
  );
  remove.hidden = true;
  root.classList.add("pn-lab", "loading");
  fill(root, controls, results, certificate.element);
  return {
    keys: () => [],
    shown: () => Promise.all([load(), certificate.load(), job.watch(), certificate.job.watch()]),
    hidden: () => [job, certificate.job].forEach((line) => line.stop()),
  };
}
