// States a limit, and shows the certificate that came of it.

import { get, may, post } from "../api.js";
import { SiteMenu } from "../check/site-menu.js";
import { fill, h } from "../dom.js";
import { addressOf } from "../frame/address.js";
import { action, choice, field } from "../parts/pieces.js";
import { count, when } from "../parts/words.js";
import { JobLine } from "../shared/follow-job.js";

export const TRUTHS = [
  ["calls", "Called “Not reachable”"],
  ["proxy", "Labelled too hidden, crowded or small"],
];

export const numberBox = (label, value, min, max) =>
  h("input", { type: "number", "aria-label": label, value, min, max, step: "any", required: true });

/** A box's percentage as a share, without the stray digits of 7 / 100. */
export const shareIn = (box) => +(box.value / 100).toFixed(8);

/** A form that Enter submits, once its boxes are valid. */
export function form(style, submit, ...parts) {
  submit.type = "submit";
  submit.addEventListener("click", (event) => event.preventDefault());
  return h("form", { class: style }, parts);
}

const beside = (label, box) => h("label", { class: "pn-spread" }, label, box);

function standing({ refusal, headline, grounds, small_print: lines, audit, created }) {
  const list = lines.map((line) => h("li", {}, line));
  const claim = [
    h("p", { class: "pn-headline" }, headline),
    grounds.map((line) => h("p", {}, line)),
    h("p", {}, h("b", {}, "Audits. "), audit.summary),
    h("h3", {}, "What it rests on"),
    h("ul", { class: "pn-faint" }, list),
  ];
  if (!refusal) return [h("h3", {}, `✓ Certified ${when(created)}`), claim];
  return [
    h("h3", {}, "✕ Not in force"),
    h("p", { class: "pn-trouble" }, refusal),
    h("details", {}, h("summary", {}, "What it said"), h("div", { class: "pn-section" }, claim)),
  ];
}

export class CertificatePanel {
  #risk = numberBox("Unsafe fruit allowed, of 100", 10, 0.1, 99);
  #confidence = numberBox("Confidence", 90, 50, 99.9);
  #truth = choice("Unsafe means", TRUTHS);
  #scenes = h("input", { type: "number", min: 1, "aria-label": "Test scenes" });
  #attempt = h("div", { class: "pn-section" });
  #standing = h("section", { class: "pn-section" });
  #asking = h("details", {}, h("summary", {}, "Certify again"));
  #site = new SiteMenu();
  #recalled = false;

  /** `certified` is called when there is a new certificate. */
  constructor(certified) {
    this.job = new JobLine("certify", {
      // `load` shows why it failed, as it does after a reload.
      describe: ({ state }) => state === "failed" && [],
      ended: async ({ result }) => {
        await this.load();
        if (result?.outcome === "certified") await certified();
      },
    });
    this.#asking.append(this.#form());
    this.#asking.hidden = true;
    this.#site.element.addEventListener("change", () => this.load());
    this.element = h(
      "aside",
      { class: "pn-panel pn-stack pn-certificate" },
      h("div", { class: "pn-section" }, h("h2", {}, "Certificate"), this.#site.element),
      [this.#attempt, this.job.element, this.#asking, this.#standing],
    );
  }

  #form() {
    const [risk, confidence, scenes] = [this.#risk, this.#confidence, this.#scenes];
    const certify = async () => {
      if (this.job.busy || !asked.reportValidity()) return;
      const claim = { risk: shareIn(risk), confidence: shareIn(confidence) };
      const sample = { truth: this.#truth.value, groups: Number(scenes.value) };
      const id = await post("policies/certificate", { ...claim, ...sample, site: this.#site.chosen });
      fill(this.#attempt);
      await this.job.watch(id);
    };
    const submit = action("Certify", certify, "primary");
    const asked = form(
      "pn-section",
      submit,
      beside("Of 100 unsafe fruit, reach for at most", risk),
      beside("Confidence, in %", confidence),
      field("Unsafe means", this.#truth),
      beside("Scenes to test on, at least", scenes),
      h(
        "p",
        { class: "pn-faint pn-hint" },
        "Leave that empty for as few as will do. More may let it harvest more. Photos of the " +
          "same fruit are one scene.",
      ),
      h("div", {}, submit),
    );
    return asked;
  }

  async load() {
    await this.#site.load();
    const site = this.#site.chosen;
    const { certificate, asked, failure, queued } = await get("policies/certificate", { site });
    const none =
      "None yet. Punnet looks for the policy that harvests most within your limit, and tests " +
      "it on photos that no model has learnt from. It asks for any judgements that it lacks.";
    fill(this.#standing, certificate && standing(certificate));
    fill(
      this.#attempt,
      !certificate && !failure && h("p", { class: "pn-faint" }, none),
      failure &&
        h(
          "p",
          { class: "pn-attempt" },
          h("b", {}, `Not certified, ${when(failure.ended)}. `),
          failure.why,
        ),
      queued > 0 && may("reviewer") && this.#queue(queued),
    );
    const inForce = certificate && !certificate.refusal;
    this.#asking.hidden = !may("reviewer");
    this.#asking.firstChild.hidden = !inForce;
    this.#asking.open = !inForce || Boolean(failure);
    if (asked && !this.#recalled) this.#recall(asked);
    this.#recalled = true;
  }

  /** Only the same request goes on with the same test, so a reload must not change it. */
  #recall({ risk, confidence, truth, groups }) {
    const percent = (share) => +(100 * share).toFixed(6);
    [this.#risk.value, this.#confidence.value] = [percent(risk), percent(confidence)];
    [this.#truth.value, this.#scenes.value] = [truth, groups || ""];
  }

  #queue(queued) {
    const withdraw = () => post("policies/certificate/withdraw-queued").then(() => this.load());
    const href = addressOf("review", { reason: "certificate" });
    return h(
      "div",
      { class: "pn-row" },
      h("a", { class: "pn-button primary", href }, `Judge ${count(queued, "fruit", "fruit")}`),
      action("Withdraw them", withdraw),
    );
  }
}
