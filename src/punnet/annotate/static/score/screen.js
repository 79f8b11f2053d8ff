// The Score tab: starts runs, follows them, and shows what any run found.

import { get, may } from "../api.js";
import { siteBox } from "../check/site-box.js";
import { emptyState, fill, h, notify } from "../dom.js";
import { redraw } from "../parts/pieces.js";
import { Poller } from "../parts/poller.js";
import { count, when } from "../parts/words.js";
import { policyMenu } from "../policy/menu.js";
import { JobLine } from "../shared/follow-job.js";
import { goTo } from "../shell.js";
import { RunView } from "./run.js";
import { SeasonView } from "./season.js";
import { ending, startingPanel } from "./starting.js";

export function create(root) {
  const policy = policyMenu();
  const site = siteBox("Site, if not the usual");
  const following = new JobLine("score", { describe: ending });
  const view = new RunView(policy, () => poller.start());
  const season = new SeasonView(policy);
  const list = h("nav", { class: "pn-panel pn-list", "aria-label": "Runs" });
  const main = h("div", { class: "pn-score-main" });
  let chosen = null; // until a run is clicked, the newest is shown
  let rows = null; // what was asked of Rows and weeks, while that is open

  function entry({ id, name, created, photos, finished }, current) {
    return h(
      "button",
      { "aria-current": String(id === current), onclick: () => goTo("score", { run: id }) },
      h("b", { title: name }, name),
      h(
        "span",
        { class: "pn-faint", title: `Scored ${when(created)}` },
        `Run ${id}: ${count(photos, "picture")}${finished ? "" : ", unfinished"}`,
      ),
    );
  }

  const allRuns = () =>
    h(
      "button",
      { "aria-current": String(Boolean(rows)), onclick: () => goTo("score", { view: "rows" }) },
      h("b", {}, "Rows and weeks"),
      h("span", { class: "pn-faint" }, "All runs together"),
    );

  const poller = new Poller(async (stale) => {
    const busy = await following.refresh(stale);
    const runs = await get("scores");
    if (stale()) return busy;
    const run = runs.find(({ id }) => id === chosen) ?? runs[0];
    if (chosen && run?.id !== chosen) {
      notify(`Run ${chosen} is not among the latest runs.`);
      chosen = null;
      view.outdate();
    }
    list.hidden = !run;
    const [open, shown] = rows ? [null, season] : [run?.id, view];
    redraw(list, [runs, open], () => [allRuns(), runs.map((one) => entry(one, open))]);
    redraw(main, [Boolean(run), !rows], () => (run ? shown.element : nothingYet()));
    if (run && rows) await showSeason(runs);
    else if (run) await view.show(run);
    return busy;
  });

  // Counting a season is not cheap, so it is done again only when a run has ended.
  async function showSeason(runs) {
    const [{ request, ended }, now] = [rows, runs.filter((one) => one.finished).map(({ id }) => id)];
    rows = { ended: `${now}` };
    if (ended !== rows.ended) await season.show(request);
  }

  function started(job) {
    [chosen, rows] = [null, null];
    following.follow(job);
    poller.start();
  }

  policy.addEventListener("change", () => (rows ? season.show() : view.reload()));
  const starting = may("reviewer") && startingPanel(root, policy, site, started);
  const controls = h("div", { class: "pn-panel" }, policy, starting, following.element);
  fill(root, h("div", { class: "pn-listed" }, h("aside", {}, controls, list), main));
  return {
    keys: () => [],
    shown(request) {
      chosen = request?.run ?? chosen;
      site.input.value = request?.site ?? site.input.value;
      rows = request?.view === "rows" ? { request } : null;
      view.close();
      view.outdate(request);
      poller.start();
    },
    hidden() {
      poller.stop();
      view.close();
    },
  };
}

function nothingYet() {
  const how = may("reviewer") ? "Drop photos, videos or a folder here" : "Ask a reviewer to score photos";
  return emptyState(
    "Nothing has been scored yet",
    `${how}. The models find and grade each fruit, and the policy decides harvest or skip.`,
  );
}
