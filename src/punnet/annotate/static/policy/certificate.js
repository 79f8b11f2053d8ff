// States a risk, and shows the certificate that came of it.

import { get, may, post } from "../api.js";
import { button, fill, h } from "../dom.js";
import { action, choice, field } from "../parts/pieces.js";
import { count, when } from "../parts/words.js";
import { JobLine } from "../shared/follow-job.js";
import { goTo } from "../shell.js";

export const TRUTHS = [
  ["calls", "Harvest/skip calls"],
  ["proxy", "The paper's proxy"],
];

export const numberBox = (label, value, min, max) =>
  h("input", { type: "number", "aria-label": label, value, min, max, step: "any", required: true });

/** A box's percentage as a share, without the stray digits of 7 / 100. */
export const shareIn = (box) => +(box.value / 100).toFixed(8);

function standing({ refusal, statement, small_print: lines, audit, created }) {
  return [
    h("h3", {}, refusal ? "✕ Not in force" : `✓ Certified ${when(created)}`),
    refusal && h("p", { class: "pn-trouble" }, refusal),
    h("p", { class: refusal && "pn-faint" }, statement),
    h("p", {}, h("b", {}, "Audits. "), audit.summary),
    h(
      "ul",
      { class: "pn-faint" },
      lines.map((line) => h("li", {}, line)),
    ),
  ];
}

const notCertified = ({ summary }) =>
  h("p", { class: "pn-attempt" }, h("b", {}, "Not certified. "), summary);

export class CertificatePanel {
  #queue = h("div", { class: "pn-row" });
  #standing = h("section", { class: "pn-section" });
  #truth = choice("Unsafe by", TRUTHS);

  /** `certified` is called when there is a new certificate. */
  constructor(certified) {
    const risk = numberBox("Risk", 10, 0.1, 99);
    const confidence = numberBox("Confidence", 90, 50, 99.9);
    const groups = h("input", { type: "number", min: 1, placeholder: "fewest" });
    this.job = new JobLine("certify", {
      recall: true,
      describe: ({ result }) => result && result.outcome !== "certified" && notCertified(result),
      ended: async ({ result }) => {
        await this.load();
        if (result?.outcome === "certified") await certified();
      },
    });
    const certify = async () => {
      if (this.job.busy || ![risk, confidence, groups].every((box) => box.reportValidity())) return;
      const claim = { risk: shareIn(risk), confidence: shareIn(confidence) };
      const sample = { truth: this.#truth.value, groups: Number(groups.value) };
      await this.job.watch(await post("policies/certificate", { ...claim, ...sample }));
    };
    const form = [
      h("p", {}, "Accept at most ", risk, " % of unsafe fruit, with ", confidence, " % confidence"),
      h("div", { class: "pn-row" }, field("Unsafe by", this.#truth), field("Test groups", groups)),
      h("div", {}, action("Certify", certify, "primary")),
    ];
    this.element = h(
      "aside",
      { class: "pn-panel pn-stack pn-certificate" },
      h("section", { class: "pn-section" }, h("h2", {}, "Certificate"), may("reviewer") && form),
      [this.job.element, this.#queue, this.#standing],
    );
  }

  async load() {
    const { certificate, queued } = await get("policies/certificate");
    const none =
      "None yet. Punnet finds the policy that harvests most within your risk, on blind " +
      "judgements of held-out photos, and queues any that it lacks.";
    fill(this.#standing, certificate ? standing(certificate) : h("p", { class: "pn-faint" }, none));
    const withdraw = () => post("policies/certificate/withdraw-queued").then(() => this.load());
    fill(
      this.#queue,
      queued > 0 &&
        may("reviewer") && [
          button(`Judge ${count(queued, "fruit", "fruit")}`, () => goTo("review")),
          action("Withdraw them", withdraw),
        ],
    );
  }
}
