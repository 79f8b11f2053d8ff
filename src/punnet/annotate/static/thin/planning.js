// The dialog that plans many photos as a job, and offers its table, sheet and plots.

import { get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { acceptDrops, pickButtons } from "../parts/picking.js";
import { action, openDialog, section } from "../parts/pieces.js";
import { upload } from "../parts/upload.js";
import { followInDialog } from "../shared/follow-job.js";

/** `finished` is called when the job ends. */
export async function openPlanning(rules, finished) {
  const [{ models }, jobs] = await Promise.all([get("gallery/status"), get("jobs")]);
  const last = jobs.find(({ kind }) => kind === "thin");
  const sheet = openDialog("Plan and export");
  if (last?.state === "running") return followInDialog(sheet, last.id, finished);
  const sam = h("input", { type: "checkbox", checked: true });
  const asked = () => ({ sam: sam.checked, rules: rules.changes });
  const planOwn = async () => followInDialog(sheet, await post("thin/plan", asked()), finished);

  async function planFiles(files) {
    const id = await upload(sheet, files, "thin", asked());
    if (id) followInDialog(sheet, id, finished);
  }

  const newPhotos = section(
    "New photos",
    models.detector
      ? [
          h("p", {}, "Drop them here. They join the project, and the detector finds their fruit."),
          h("div", { class: "pn-row" }, pickButtons(planFiles)),
        ]
      : h("p", {}, "These need a detector. Complete a few photos and train one in Models."),
  );
  if (models.detector) acceptDrops(newPhotos, planFiles);
  fill(
    sheet.body,
    h("p", {}, "Makes a table, a printable sheet and plots, with the targets and weights now set."),
    h("label", { class: "pn-row" }, sam, "Outline bare boxes with SAM: a second or more a photo"),
    h(
      "div",
      { class: "pn-row" },
      action("Plan all of this project's photos", planOwn, "primary"),
      last && action("Show the last plan", () => followInDialog(sheet, last.id, finished)),
    ),
    newPhotos,
  );
}
