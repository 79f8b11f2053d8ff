// The one way for a screen to follow a job: in a dialog, or as a line beside its controls.

import { get, may, post } from "../api.js";
import { fill, h } from "../dom.js";
import { addressOf } from "../frame/address.js";
import { JobView } from "../jobs/view.js";
import { action, bar, redraw } from "../parts/pieces.js";
import { Poller } from "../parts/poller.js";

/** @import { JobDetail, JobRow } from "routes" */

/**
 * Shows a job in a dialog from `openDialog`. Closing the dialog leaves the job running.
 *
 * @param {{dialog: HTMLDialogElement, body: HTMLElement}} sheet
 * @param {number} id
 * @param {(job: JobDetail) => unknown} ended Called whenever the job comes to rest, however that
 *   went and even if the dialog is closed. Resuming it, or confirming a preview, leads to another.
 */
export function followInDialog({ dialog, body }, id, ended) {
  const acted = (/** @type {number | null} */ started) => {
    id = started ?? id;
    poller.start();
  };
  const view = new JobView(acted, { brief: true });
  const poller = new Poller(async (/** @type {() => boolean} */ stale) => {
    const job = await get(`jobs/${id}`);
    if (stale()) return false;
    view.show(job);
    if (job.state === "running") return true;
    poller.stop();
    ended(job);
    return false;
  });
  const close = action("Close", () => dialog.close());
  fill(body, view.element, h("div", {}, close));
  poller.start();
}

/** Shows the running jobs of one kind, whoever started them, and then how the last one ended. */
export class JobLine {
  element = h("div", { class: "pn-job-line", role: "status" });
  #kind;
  #options;
  #poller = new Poller((/** @type {() => boolean} */ stale) => this.refresh(stale));
  /** @type {number | null} */
  #followed = null;
  /** @type {JobDetail | null} */
  #last = null;

  /**
   * @param {string} kind
   * @param {object} [options]
   * @param {(job: JobDetail) => unknown} [options.ended] Called when a job that was started here
   *   or seen running ends, however that went.
   * @param {(job: JobDetail) => unknown} [options.describe] What to show of a job that has ended.
   *   Where it gives nothing, the line says why a job is unfinished, and is empty for a done one.
   * @param {(job: JobRow) => boolean} [options.recall] The newest job that passes this is described
   *   even if it ended before the page was loaded.
   */
  constructor(kind, options = {}) {
    this.#kind = kind;
    this.#options = options;
  }

  get busy() {
    return this.#followed !== null;
  }

  /**
   * Keeps the line up to date until `stop`.
   *
   * @param {number} [id] A job that has just been started.
   */
  watch(id) {
    if (id) this.follow(id);
    return this.#poller.start();
  }

  stop() {
    this.#poller.stop();
  }

  /** @param {number} id A job that has just been started. */
  follow(id) {
    this.#followed = id;
    this.#last = null;
  }

  /**
   * Asks once, for a screen that has a poller of its own. Resolves to whether any job is running.
   *
   * @param {() => boolean} stale
   */
  async refresh(stale) {
    const all = await get("jobs");
    const jobs = all.filter(({ kind }) => kind === this.#kind);
    const running = jobs.filter(({ state }) => state === "running");
    const followed = this.#followed;
    const recalled = this.#last ? null : jobs.find((job) => this.#options.recall?.(job))?.id;
    const id = followed ?? recalled;
    const job = id && !running.some((one) => one.id === id) ? await get(`jobs/${id}`) : null;
    if (stale()) return false;
    const over = job?.state === "running" ? null : job;
    if (over) [this.#followed, this.#last] = [null, over];
    else if (running.length > 0 && !this.busy) this.follow(running[0].id);
    const last = this.#last;
    redraw(this.element, [running, last], () => [
      running.map(progress),
      last && (this.#options.describe?.(last) || unfinished(last)),
    ]);
    if (over && followed) await this.#options.ended?.(over);
    return running.length > 0;
  }
}

/** @param {JobRow} job */
function progress({ id, stage, share_done: share }) {
  const stop = may("reviewer") && action("Stop", () => post(`jobs/${id}/cancel`));
  const words = h("span", { class: "pn-grow" }, `${stage}…`);
  return h("div", {}, h("div", { class: "pn-row" }, words, stop), share ? bar(share, stage) : null);
}

/** @param {JobDetail} job */
function unfinished({ id, state, error, resumable }) {
  const stopped = `It was ${state === "killed" ? "interrupted" : "stopped"} before it was done.`;
  const resume = resumable && h("a", { href: addressOf("jobs", { job: id }) }, "Resume it in Jobs");
  return state !== "done" && h("p", { class: "pn-trouble" }, error ?? stopped, " ", resume);
}
