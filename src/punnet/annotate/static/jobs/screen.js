// The list of jobs, beside the details of one.

import { get } from "../api.js";
import { emptyState, fill, h } from "../dom.js";
import { bar, redraw } from "../parts/pieces.js";
import { Poller } from "../parts/poller.js";
import { when } from "../parts/words.js";
import { goTo } from "../shell.js";
import { JobView, kindOf, stateOf } from "./view.js";

const summary = (job) => [
  h("span", { class: "pn-spread" }, h("b", {}, `${job.id} ${kindOf(job)}`), stateOf(job)),
  h("span", { class: "pn-faint" }, job.stage ?? when(job.created)),
  job.state === "running" && bar(job.share_done, job.stage),
];

export function create(root) {
  const view = new JobView((next) => (next ? goTo("jobs", { job: next }) : poller.start()));
  const missing = h("p", { class: "pn-trouble" });
  const list = h("nav", { class: "pn-panel pn-list", "aria-label": "Jobs" });
  const listed = h(
    "div",
    { class: "pn-listed", hidden: true },
    list,
    h("div", { class: "pn-panel pn-stack" }, missing, view.element),
  );
  const empty = emptyState(
    "No jobs yet",
    "Long work, such as training, scoring and importing, goes on in the background even if you " +
      "close this page. It is listed here.",
  );
  const rows = new Map();
  let chosen = null; // Null follows the newest job.
  let drawn = null;

  function choose(id) {
    [chosen, drawn] = [id, null];
    poller.start();
  }

  function absent(error) {
    if (![400, 422].includes(error.status)) throw error;
    return null;
  }

  // Rows are kept from one answer to the next, so that the one in focus stays in focus.
  function drawList(jobs, current) {
    for (const job of jobs.toReversed()) {
      if (!rows.has(job.id)) {
        rows.set(job.id, h("button", { onclick: () => goTo("jobs", { job: job.id }) }));
        list.prepend(rows.get(job.id));
      }
      redraw(rows.get(job.id), job, () => summary(job));
    }
    for (const [id, row] of rows) row.setAttribute("aria-current", id === current);
  }

  const poller = new Poller(async (stale) => {
    const jobs = await get("jobs");
    const id = chosen ?? jobs[0]?.id;
    const row = jobs.find((job) => job.id === id);
    const settled = row && row.state !== "running" && drawn === JSON.stringify(row);
    const detail = id && !settled && (await get(`jobs/${id}`).catch(absent));
    if (stale()) return false;
    listed.hidden = !id;
    empty.hidden = !listed.hidden;
    drawList(jobs, id);
    view.element.hidden = detail === null;
    fill(missing, detail === null && `There is no job ${id}.`);
    if (detail) view.show(detail);
    drawn = JSON.stringify(row);
    return jobs.some(({ state }) => state === "running");
  });

  empty.hidden = true;
  fill(root, listed, empty);
  return {
    keys: () => [],
    shown: (request) => choose(request?.job ?? null),
    hidden: () => poller.stop(),
  };
}
