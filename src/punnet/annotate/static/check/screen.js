// The Check tab: how far a run can be trusted at its site, and adapting the models to it.

import { get, post } from "../api.js";
import { button, emptyState, fill, h, notify, options } from "../dom.js";
import { currentView } from "../frame/address.js";
import { outbox } from "../outbox.js";
import { choice, redraw } from "../parts/pieces.js";
import { Poller } from "../parts/poller.js";
import { count } from "../parts/words.js";
import { JobLine } from "../shared/follow-job.js";
import { goTo, setAddress } from "../shell.js";
import { siteEntry } from "./sites.js";
import { adapted, steps } from "./steps.js";

/** @import { JobRow } from "routes" */
/** @import { Guide } from "./steps.js" */

/** @param {HTMLElement} root */
export function create(root) {
  const runs = choice("Run", []);
  const sites = h("nav", { class: "pn-panel pn-list", "aria-label": "Sites" });
  const list = h("ol", { class: "pn-check-steps" });
  const heading = h("div", { class: "pn-row" }, h("h2", {}, "Check"), runs);
  const main = h("div", { class: "pn-stack" });
  // Adapting takes minutes, so people leave, and must still learn that a model was held back.
  const recall = (/** @type {JobRow} */ { cycle }) => Boolean(cycle?.site);
  const training = new JobLine("train", { describe: adapted, recall });
  let run = 0; // the newest, until one is chosen
  let labelling = false;

  /** @type {Guide} */
  const guide = {
    jobLine: training.element,
    async begin(asked) {
      await post(`sites/checks/${run}`, asked);
      await poller.start();
    },
    label(photo, unfinished) {
      goTo("editor", { photo });
      labelling = unfinished;
    },
    adapting(job) {
      training.follow(job);
      poller.start();
    },
  };

  const poller = new Poller(async (/** @type {() => boolean} */ stale) => {
    const busy = await training.refresh(stale);
    const [all, places] = await Promise.all([get("scores"), get("sites")]);
    const whole = all.filter(({ models, photos }) => "detector" in models && photos > 0);
    const chosen = whole.find(({ id }) => id === run) ?? whole[0];
    const check = chosen && (await get(`sites/checks/${chosen.id}`));
    if (stale()) return busy;
    redraw(sites, places, () => [
      h("h3", {}, "Sites"),
      places.map((site) => siteEntry(site, () => poller.start())),
    ]);
    redraw(main, Boolean(check), () => (check ? [heading, list] : nothingYet()));
    if (!check) return busy;
    if (run && run !== check.run) notify(`Run ${run} can't be checked, so this is the newest.`);
    run = check.run;
    const named = whole.map((one) => [
      one.id,
      `Run ${one.id}: ${one.name}, ${count(one.photos, "photo")}`,
    ]);
    redraw(runs, named, () => options(named));
    runs.value = run;
    setAddress({ run }, root);
    redraw(list, check, () => steps(check, guide));
    return busy;
  });

  // Leads back from the editor once the last photo is complete. Only one question is under way.
  let asking = Promise.resolve();
  async function returnWhenDone() {
    if (!labelling || currentView().name !== "editor" || outbox.waiting > 1) return;
    const { photos } = await get(`sites/checks/${run}`);
    if (labelling && photos.every(({ complete }) => complete)) goTo("check", { run });
  }
  outbox.addEventListener("outcome", () => {
    asking = asking.then(returnWhenDone).catch(() => {});
  });

  runs.addEventListener("change", () => goTo("check", { run: runs.value }));
  fill(root, h("div", { class: "pn-listed" }, sites, main));
  return {
    keys: () => [],
    /** @param {{run?: number}} [request] */
    shown(request) {
      [run, labelling] = [request?.run ?? run, false];
      poller.start();
    },
    hidden: () => poller.stop(),
  };
}

const nothingYet = () =>
  emptyState(
    "There is no run to check yet",
    "Score the new farm's photos first. Labelling a few of them then shows how far the counts are off.",
    button("Score photos", () => goTo("score"), "primary"),
  );
