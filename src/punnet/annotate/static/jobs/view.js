// One job's details. Each part is redrawn on its own, and only when it has changed.

import { may, post } from "../api.js";
import { h } from "../dom.js";
import { planForm } from "../imports/plan.js";
import { action, bar, redraw, section } from "../parts/pieces.js";
import { duration, when } from "../parts/words.js";
import { chart } from "./chart.js";
import { outcome } from "./outcome.js";

const STATES = {
  running: "● Running",
  done: "✓ Done",
  failed: "✕ Failed",
  cancelled: "■ Cancelled",
  killed: "! Interrupted",
};
const KINDS = {
  import: "Import",
  score: "Score",
  export: "Export",
  train: "Train",
  mask: "Outline fruit",
  adopt: "Own weights",
  quantize: "Faster copies",
  evaluate: "Evaluate",
  certify: "Certify",
  suspects: "Find suspect labels",
  thin: "Plan thinning",
  backup: "Backup",
  check: "Check",
  revert: "Revert",
};
const DOWNLOADS = {
  table: "Download the table",
  export: "Download the export",
  clusters: "Download the clusters",
  sheet: "Download the printable sheet",
  plots: "Download the plots",
};

export const stateOf = (job) => (job.asking ? "? Needs you" : STATES[job.state]);

export const kindOf = (job) => (job.dry_run ? "Import preview" : (KINDS[job.kind] ?? job.kind));

function askedFor({ cycle, policy, format }) {
  if (!cycle) return policy ?? format;
  const seed = cycle.seed ? `, seed ${cycle.seed}` : "";
  const whole = cycle.site ? `adapting to ${cycle.site}` : "all models";
  if (cycle.repeat) return `repeating the training of model ${cycle.repeat}`;
  const length = Object.keys(cycle.steps).length ? "by steps" : `${cycle.minutes} min`;
  return `${cycle.only?.join(", ") ?? whole}, ${length}${seed}`;
}

export function timeLeft({ seconds_left: left, budget_left: budget }) {
  const rest = [
    left > 0 && `${duration(left)} left in this stage`,
    budget > 0 && `up to ${duration(budget)} left in all`,
  ];
  return rest.filter(Boolean).join(" · ");
}

function progress({ progress: report }) {
  const { stage, share_done: share } = report;
  return section(
    `${stage}: ${Math.floor(100 * share)}%`,
    bar(share, stage),
    h("p", { class: "pn-faint" }, timeLeft(report)),
  );
}

export function trouble({ state, error, asking }) {
  const cutOff = "It was cut off, perhaps by a restart or a lack of memory. It can be resumed.";
  const text = state === "killed" ? cutOff : error;
  return !asking && text && h("p", { class: "pn-trouble", role: "alert" }, text);
}

function curves(all) {
  const drawn = Object.entries(all).filter(
    ([name, points]) => points.length > 1 && !name.endsWith(": step"),
  );
  return drawn.map(([name, points]) => section(name.replace(/: loss$/, ": its error, which should fall"), chart(name, points)));
}

export class JobView {
  #parts = Object.fromEntries(
    ["heading", "progress", "outcome", "curves", "notices"].map((name) => [
      name,
      h("div", { class: ["heading", "curves"].includes(name) ? "pn-row" : "pn-stack pn-job" }),
    ]),
  );
  #text = h("pre", { tabindex: 0 });
  #log = h("details", {}, h("summary", {}, "Log"), this.#text);
  #changed;
  #brief;

  /** `changed` is called after each action, with the id of any job that it started.
   * A `brief` view has no log. */
  constructor(changed, { brief = false } = {}) {
    [this.#changed, this.#brief] = [changed, brief];
    this.element = h("div", { class: "pn-stack pn-job" }, Object.values(this.#parts), this.#log);
  }

  show(job) {
    const { id, state, result, error, downloads, progress: report } = job;
    const parts = this.#parts;
    redraw(parts.heading, [id, state, job.asking, job.resumable], () => this.#heading(job));
    redraw(parts.progress, [state, report], () => state === "running" && progress(job));
    const ending = [id, state, job.asking, result, error, downloads, job.warning];
    redraw(parts.outcome, ending, () => this.#outcome(job));
    redraw(parts.curves, report.curves, () => curves(report.curves));
    redraw(
      parts.notices,
      report.notices,
      () =>
        report.notices.length > 0 &&
        section(
          "Notices",
          h(
            "ul",
            {},
            report.notices.map((text) => h("li", {}, text)),
          ),
        ),
    );
    redraw(this.#text, job.log, () => job.log);
    this.#log.hidden = this.#brief || !job.log;
  }

  #heading(job) {
    const took = job.state === "done" && `ended ${duration(job.ended - job.created)} later`;
    const facts = [stateOf(job), askedFor(job), when(job.created), took].filter(Boolean);
    const verb = job.state === "running" ? "Cancel" : job.resumable && "Resume";
    const label = verb === "Cancel" && job.watch ? "Stop watching" : verb;
    return [
      h(
        "div",
        { class: "pn-grow" },
        h("h2", {}, `Job ${job.id}: ${kindOf(job)}`),
        h("span", { class: "pn-faint" }, facts.join(" · ")),
      ),
      may("reviewer") && verb && action(label, () => this.#ask(job, verb.toLowerCase())),
    ];
  }

  #outcome(job) {
    const link = (name) =>
      h(
        "a",
        {
          class: "pn-button primary",
          href: `/api/jobs/${job.id}/downloads/${name}`,
          download: true,
        },
        DOWNLOADS[name],
      );
    const found = job.state === "done" && outcome(job);
    const ask = (verb, body) => this.#ask(job, verb, body);
    return [
      trouble(job),
      job.warning && h("p", { class: "pn-trouble" }, job.warning),
      job.downloads.length > 0 && h("div", { class: "pn-row" }, job.downloads.map(link)),
      job.asking && may("reviewer") ? planForm(job, ask, found) : found,
    ].filter(Boolean);
  }

  async #ask(job, verb, body) {
    this.#changed(await post(`jobs/${job.id}/${verb}`, body));
  }
}
