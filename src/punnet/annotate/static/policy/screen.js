// The policy lab: thresholds on the left, what they do in the middle, the certificate on the right.

import { get, may, post, session } from "../api.js";
import { emptyState, fill, h, notify, options } from "../dom.js";
import { addressOf } from "../frame/address.js";
import { action, choice, field } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";
import { JobLine } from "../shared/follow-job.js";
import { setAddress } from "../shell.js";
import { CertificatePanel, form, numberBox, shareIn, TRUTHS } from "./certificate.js";
import { Flips } from "./flips.js";
import { Thresholds } from "./thresholds.js";
import { comparison, inWords, tradeOff } from "./trade-off.js";

const NAME_TAKEN = 409;
// Browsers refuse to change the address as often as a dragged slider moves.
const ADDRESS_MS = 200;
// In an address, a threshold that has been cleared.
const UNSET = "none";

const changesTo = (saved, policy) =>
  Object.fromEntries(
    Object.entries(policy)
      .filter(([key, value]) => value !== saved[key])
      .map(([key, value]) => [key, value ?? UNSET]),
  );

function withChanges(saved, request) {
  const { max_occlusion: level = saved.max_occlusion, ...rest } = request;
  const given = Object.entries(rest).filter(([key]) => key in saved);
  const numbers = given.map(([key, value]) => [key, value === UNSET ? null : value]);
  return { ...saved, ...Object.fromEntries(numbers), max_occlusion: String(level) };
}

const overruledLink = (total) =>
  h(
    "a",
    { href: addressOf("review", { list: "overruled" }) },
    `See the ${count(total, "fruit", "fruit")} on which reviewers found the rule wrong`,
  );

export function create(root) {
  const certificate = new CertificatePanel(() => load({ ...view(), policy: "certified" }));
  if (!may("reviewer")) {
    const why = "They show what models say of fruit that you may be asked to judge.";
    fill(root, emptyState("Policies are set by reviewers", why), certificate.element);
    return { keys: () => [], shown: () => certificate.load() };
  }

  const thresholds = new Thresholds(compare);
  const [start, baseline] = [choice("Start from", []), choice("Compare with", [])];
  const truth = choice("Unsafe means", TRUTHS);
  const source = choice("Show changes among", []);
  const name = h("input", { type: "text", "aria-label": "Name", placeholder: "Name to save as" });
  const risk = numberBox("Unsafe fruit to reach for, of 100", 5, 0, 100);
  const remove = action("Delete", deleteChosen);
  const lapsed = h("p", { class: "pn-trouble" });
  const [gained, lost] = [new Flips("Only this policy takes"), new Flips("Only the other takes")];
  const hint = h(
    "p",
    { class: "pn-faint", hidden: true },
    "Move a slider, or compare with another policy, to see the fruit that change.",
  );
  const verdict = h("div", { class: "pn-section" });
  const figures = h("div", { class: "pn-trade-off" });
  const advice = h("div", { class: "pn-row" }, "Reading the stored scores…");
  const overruled = h("p");
  const job = new JobLine("evaluate", {
    ended() {
      source.value = "val";
      return load();
    },
  });
  let [policies, asking, again, addressing] = [[], false, false, 0];

  const named = (select) => policies.find((one) => one.name === select.value);
  const scoreVal = async () => job.busy || job.watch(await post("evaluation/val"));
  const view = () => ({ against: baseline.value, truth: truth.value, among: source.value });

  function adopt(policy) {
    thresholds.policy = policy;
    compare();
  }

  function startAgain(changes = {}) {
    const { origin, refusal, thresholds: saved } = named(start);
    remove.hidden = origin !== "saved";
    name.value = remove.hidden ? "" : start.value;
    fill(lapsed, refusal);
    adopt(withChanges(saved, changes));
  }

  function keepInAddress() {
    const changes = changesTo(named(start).thresholds, thresholds.policy);
    setAddress({ policy: start.value, ...changes, ...view() }, root);
  }

  /** One question at a time, so that a drag never queues up answers that are already old. */
  async function compare() {
    again = asking;
    if (!thresholds.policy) return;
    clearTimeout(addressing);
    addressing = setTimeout(keepInAddress, ADDRESS_MS);
    if (asking) return;
    asking = true;
    const { policy } = thresholds;
    const on = { baseline: named(baseline).thresholds, truth: truth.value, source: source.value };
    try {
      draw(await post("policies/lab/compare", { policy, ...on }));
    } catch (error) {
      notify(error.message);
    }
    asking = false;
    if (again) compare();
  }

  function draw(answer) {
    const pick = (sureness) => adopt({ ...thresholds.policy, min_clear: sureness });
    const where = source.value === "val" ? "val fruit" : "scored fruit";
    const judged = answer.policy.fpr !== null && answer.policy.recall !== null;
    fill(verdict, inWords(answer.policy, judged));
    finder.hidden = !judged;
    fill(
      figures,
      judged && tradeOff(answer, pick),
      (judged || answer.fruit > 0) && comparison(answer, baseline.value, where),
    );
    gained.element.hidden = !answer.gained.count;
    lost.element.hidden = !answer.lost.count;
    hint.hidden = !answer.fruit || answer.gained.count + answer.lost.count > 0;
    gained.show(answer.gained);
    lost.show(answer.lost);
  }

  function offer(select, pairs, wanted) {
    fill(select, options(pairs));
    const texts = wanted.filter((one) => one !== undefined).map(String);
    select.value = texts.find((one) => pairs.some(([value]) => value === one));
  }

  /** Without a `request`, whatever has been set stays as it is. */
  async function load(request) {
    clearTimeout(addressing);
    const [listed, lab] = await Promise.all([get("policies"), get("policies/lab")]);
    policies = listed;
    root.classList.remove("loading");
    const { policy, against, among, truth: meaning, ...changes } = request ?? {};
    const pairs = listed.map((one) => [one.name, one.name + (one.refusal ? " (lapsed)" : "")]);
    offer(start, pairs, [policy, start.value, session.gate.policy]);
    if (policy !== undefined && start.value !== String(policy)) {
      notify(`There is no policy “${policy}”, so this is “${start.value}”.`, { lasting: true });
    }
    offer(baseline, pairs, [against, baseline.value, session.gate.policy]);
    const scored = `${lab.scored_in_part ? "The newest " : ""}${number(lab.scored)} scored fruit`;
    const sources = [lab.scored && ["scored", scored], ["val", `${number(lab.val)} val fruit`]];
    const larger = lab.scored > lab.val ? "scored" : "val";
    offer(source, sources.filter(Boolean), [among, source.value, larger]);
    const wanted = [meaning, thresholds.policy && truth.value, "calls"];
    truth.value = wanted.find((one) => lab.judged[one] > 0) ?? "proxy";
    truth.options[0].disabled = !lab.judged.calls;
    const unscored = lab.unscored_val > 0 && [
      `The models in use have not been tried on ${count(lab.unscored_val, "val photo")}.`,
      action("Try them", scoreVal, "primary"),
    ];
    const train = h("a", { class: "pn-button", href: addressOf("models") }, "Train");
    fill(overruled, lab.overruled > 0 && overruledLink(lab.overruled));
    fill(advice, lab.lacking ? [lab.lacking, train] : unscored);
    if (request || !thresholds.policy) startAgain(changes);
    else compare();
  }

  async function save() {
    const asked = { name: name.value, policy: thresholds.policy };
    const saved = await post("policies/save", asked).catch((error) => {
      if (error.status !== NAME_TAKEN) throw error;
      const replace = confirm(`${error.message} Replace it?`);
      return replace && post("policies/save", { ...asked, replace });
    });
    if (!saved) return name.select();
    notify(`Saved. Choose “${saved}” as the policy when you score photos.`);
    await load({ ...view(), policy: saved });
  }

  async function deleteChosen() {
    if (!confirm(`Delete the policy “${start.value}”?`)) return;
    await post("policies/delete", { name: start.value });
    await load({ ...view(), policy: session.gate.policy });
  }

  async function suggest() {
    if (!risk.reportValidity()) return;
    adopt(await post("policies/lab/suggest", { risk: shareIn(risk), truth: truth.value }));
  }

  start.addEventListener("change", () => startAgain());
  for (const select of [baseline, truth, source]) select.addEventListener("change", compare);
  const [saving, finding] = [action("Save", save, "primary"), action("Set the sliders", suggest)];
  const finder = form("pn-row", finding, "Or allow at most", risk, "of 100 unsafe fruit:", finding);
  const controls = h(
    "div",
    { class: "pn-panel pn-stack pn-thresholds" },
    field("Start from", start),
    lapsed,
    thresholds.elements,
    form("pn-row", saving, name, saving, remove),
  );
  const menus = [baseline, truth, source].map((menu) => field(menu.ariaLabel, menu));
  const results = h(
    "div",
    { class: "pn-panel pn-stack pn-results" },
    [advice, job.element, verdict, finder, h("div", { class: "pn-row pn-menus" }, menus)],
    [figures, gained.element, lost.element, hint, overruled],
  );
  for (const part of [remove, finder, gained.element, lost.element]) part.hidden = true;
  root.classList.add("pn-lab", "loading");
  fill(root, controls, results, certificate.element);
  return {
    keys: () => [],
    shown: (request) =>
      Promise.all([load(request), certificate.load(), job.watch(), certificate.job.watch()]),
    hidden: () => [job, certificate.job].forEach((line) => line.stop()),
  };
}
