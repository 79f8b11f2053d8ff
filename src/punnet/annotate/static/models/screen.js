// The list of models, beside the details of one.

import { get, may, post } from "../api.js";
import { emptyState, fill, h } from "../dom.js";
import { titleOf } from "../levels.js";
import { addressOf } from "../frame/address.js";
import { kindOf, stateOf, timeLeft, trouble } from "../jobs/view.js";
import { pickButton } from "../parts/picking.js";
import { action, bar, openDialog, redraw } from "../parts/pieces.js";
import { Poller } from "../parts/poller.js";
import { upload } from "../parts/upload.js";
import { count, when } from "../parts/words.js";
import { goTo } from "../shell.js";
import { details, standingOf } from "./details.js";

const MAKES_MODELS = ["train", "adopt", "quantize"];

/** The newest job that makes models. Its link is kept, so that it can be clicked and keep focus. */
function jobLine() {
  const [link, facts, below] = [h("a"), h("span"), h("div")];
  const row = h("div", { class: "pn-row" }, link, facts);
  function show(job) {
    const running = job.state === "running";
    const { stage, share_done: share } = job.progress;
    const problems = job.result?.problem_count > 0 && count(job.result.problem_count, "problem");
    const told = running
      ? [stage, timeLeft(job.progress)]
      : [stateOf(job), problems, job.ended && when(job.ended)];
    link.href = addressOf("jobs", { job: job.id });
    redraw(link, job.id, () => `Job ${job.id}: ${kindOf(job)}`);
    fill(facts, told.filter(Boolean).join(" · ")).classList.toggle("pn-trouble", problems);
    redraw(below, [share, job.state], () => (running ? bar(share, stage) : trouble(job)));
  }
  return { element: h("div", { class: "pn-job-line pn-grow" }, row, below), show };
}

export function create(root) {
  const list = h("nav", { class: "pn-panel pn-list", "aria-label": "Models" });
  const panel = h("div", { class: "pn-panel pn-stack" });
  const listed = h("div", { class: "pn-listed", hidden: true }, list, panel);
  const empty = emptyState(
    "No models yet",
    "Box and grade the fruit in a few photos, then " +
      (may("reviewer") ? "press Train." : "ask a reviewer to train."),
  );
  const coming = emptyState("The first models are on their way", "Each appears here when ready.");
  const line = jobLine();
  const own = may("admin") && pickButton("Own YOLO weights…", adopt, { accept: ".pt" });
  const speedUp = action("Make a fast form", async () =>
    goTo("jobs", { job: await post("models/fast-form", {}) }),
  );
  speedUp.title = "Trains a small detector from the models in use. It scores if it is as good.";
  let [models, job, chosen, seen] = [[], undefined, null, null];

  async function adopt(files) {
    const sheet = openDialog("Own YOLO weights");
    const id = await upload(sheet, files, "adopt");
    if (!id) return;
    sheet.dialog.close();
    goTo("jobs", { job: id });
  }

  function refresh() {
    seen = null;
    return poller.start();
  }

  const choose = (id) => goTo("models", { model: id });

  function row(model) {
    const onclick = () => choose(model.id);
    return h(
      "button",
      { "data-model": model.id, onclick },
      h("span", { class: "pn-spread" }, h("b", {}, `Model ${model.id}`), standingOf(model)),
      h("span", { class: "pn-faint" }, model.quality.headline),
    );
  }

  function draw() {
    const usual = models.find(({ current }) => current) ?? models[0];
    const model = chosen === null ? usual : models.find(({ id }) => id === chosen);
    listed.hidden = !usual;
    coming.hidden = !listed.hidden || job?.state !== "running";
    empty.hidden = !listed.hidden || !coming.hidden;
    speedUp.hidden = !usual?.current || !may("reviewer");
    if (!usual) return;
    redraw(
      list,
      models.map(({ id, current, scores, outcome }) => [id, current, scores, outcome]),
      () =>
        [...Map.groupBy(models, ({ component }) => component)].map(([name, own]) => [
          h("h3", {}, titleOf(name)),
          own.map(row),
        ]),
    );
    for (const button of list.querySelectorAll("button")) {
      button.setAttribute("aria-current", Number(button.dataset.model) === model?.id);
    }
    const missing = h("p", { class: "pn-trouble" }, `There is no model ${chosen}.`);
    redraw(panel, model ?? chosen, () => (model ? details(model, choose) : missing));
  }

  // Models change only as a job moves on, or by hand, so the long list is rarely asked for.
  const poller = new Poller(async (stale) => {
    const newest = (await get("jobs")).find(({ kind }) => MAKES_MODELS.includes(kind));
    const mark = JSON.stringify([newest?.id, newest?.state, newest?.stage]);
    const answer = mark !== seen ? await get("models") : models;
    const moved = newest && (mark !== seen || newest.state === "running");
    const detail = moved ? await get(`jobs/${newest.id}`) : job;
    if (stale()) return false;
    [models, job, seen] = [answer, detail, mark];
    if (job) line.show(job);
    draw();
    return job?.state === "running";
  });

  empty.hidden = coming.hidden = speedUp.hidden = true;
  const making = h("div", { class: "pn-row pn-making" }, line.element, speedUp, own);
  fill(root, making, listed, empty, coming);
  addEventListener("pn-job-started", () => root.offsetParent && refresh());
  return {
    keys: () => [],
    shown(request) {
      chosen = request?.model ?? null;
      return refresh();
    },
    hidden: () => poller.stop(),
  };
}
