// The dialog that plans many photos as a job, and offers its table, sheet and plots.

import { get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { acceptDrops, pickButtons } from "../parts/picking.js";
import { action, openDialog, section } from "../parts/pieces.js";
import { upload } from "../parts/upload.js";
import { followInDialog } from "../shared/follow-job.js";

/** `finished` is called when the job ends, and `showing` with each job that the dialog shows, or
 * with none once it is closed. It opens at the plan of job `asked`, if there is one. */
export async function openPlanning(rules, finished, showing, asked) {
  const [{ models }, jobs] = await Promise.all([get("gallery/status"), get("jobs")]);
  const last = jobs.find(({ kind }) => kind === "thin");
  const sheet = openDialog("Plan and export");
  sheet.dialog.classList.add("thin-planning");
  sheet.dialog.addEventListener("close", () => showing(null));
  function follow(id) {
    showing(id);
    followInDialog(sheet, id, finished);
  }
  if (jobs.some(({ id, kind }) => id === asked && kind === "thin")) return follow(asked);
  if (last?.state === "running") return follow(last.id);
  const sam = h("input", { type: "checkbox", checked: true });
  const options = () => ({ sam: sam.checked, rules: rules.changes });
  const planOwn = async () => follow(await post("thin/plan", options()));

  async function planFiles(files) {
    const id = await upload(sheet, files, "thin", options());
    if (id) follow(id);
  }

  const newPhotos = section(
    "New photos",
    models.detector
      ? [
          h("p", {}, "Drop them here. They join the project, and the model finds their fruit."),
          h("div", { class: "pn-row" }, pickButtons(planFiles)),
        ]
      : h("p", {}, "These need a model that finds fruit. ", h("a", { href: "#models" }, "Train one"), "."),
  );
  if (models.detector) acceptDrops(newPhotos, planFiles);
  fill(
    sheet.body,
    h("p", {}, "Makes a table, a printable sheet and plots, with the targets and weights now set."),
    h("label", { class: "pn-row" }, sam, "Outline the fruit first: more exact, but slower"),
    h(
      "div",
      { class: "pn-row" },
      action("Plan all of this project's photos", planOwn, "primary"),
      last && action("Show the last plan", () => follow(last.id)),
    ),
    newPhotos,
  );
}
