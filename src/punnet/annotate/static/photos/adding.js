// From dropped files to the import's report.

import { may } from "../api.js";
import { siteBox } from "../check/site-box.js";
import { fill, h } from "../dom.js";
import { enterForm } from "../imports/plan.js";
import { action, choice, field, openDialog } from "../parts/pieces.js";
import { bytesOf, limits, upload } from "../parts/upload.js";
import { count, size } from "../parts/words.js";
import { followInDialog } from "../shared/follow-job.js";

const SPLITS = [
  ["", "As the files say, or let Punnet choose"],
  ["train", "To learn from (train)"],
  ["val", "To compare models (val)"],
  ["test", "To test models (test)"],
];

const isPhoto = ({ name }) => limits.photo_suffixes.some((end) => name.toLowerCase().endsWith(end));

const folderOf = ({ name }) => name.slice(0, name.lastIndexOf("/") + 1);

/** Calls `added` when the import has ended, even if its dialog was closed before. */
export function addPhotos(files, added) {
  // Pictures in several folders may be labels too: crops by class, or masks.
  const isPlain = files.every(isPhoto) && new Set(files.map(folderOf)).size === 1;
  const sheet = openDialog(isPlain ? "Add photos" : "Import");
  let [split, site] = [null, null];
  async function begin(origin) {
    [split, site] = [origin.split ?? split, origin.site ?? site];
    const job = await upload(sheet, files, "import", origin);
    if (job) followInDialog(sheet, job, ended);
  }
  function ended({ dry_run: preview, state, asking }) {
    added();
    if (preview && state === "done" && !asking) sheet.dialog.close();
    if (isPlain && state === "done" && may("reviewer")) {
      if (!split) sheet.body.lastChild.before(splitOffer(begin));
      if (!site) sheet.body.lastChild.before(siteOffer(begin));
    }
  }
  if (!may("reviewer") || isPlain) return begin({});
  fill(sheet.body, originForm(files, begin));
  sheet.body.querySelector("input").focus();
}

/** Plain photos go in without a question, and those still in the pool can then be given a split. */
function splitOffer(begin) {
  const split = choice("Split", SPLITS.slice(1));
  const put = action("Put them there", () => begin({ split: split.value }));
  return h("div", { class: "pn-row" }, "Optional: keep them all for one use.", split, put);
}

function siteOffer(begin) {
  const { input, element } = siteBox("Farm, house or camera");
  const put = action("Set the site", () => input.value.trim() && begin({ site: input.value }));
  return h("div", { class: "pn-row" }, "Optional: say where they are from.", element, put);
}

function originForm(files, begin) {
  const author = h("input", { type: "text", maxlength: 60, placeholder: "Unknown" });
  const byModel = h("input", { type: "checkbox" });
  const split = choice("Split", SPLITS);
  const site = siteBox("Only if the project has more than one");
  const origin = () => ({
    site: site.input.value.trim() || null,
    author: author.value.trim() || null,
    model_labelled: byModel.checked,
    split: split.value || null,
    dry_run: true,
  });
  return enterForm(
    "pn-sheet-body",
    () => begin(origin()),
    h(
      "p",
      {},
      `${count(files.length, "file")}, ${size(bytesOf(files))}. `,
      "You will see what is in them before anything is imported.",
    ),
    field("Who made the labels?", author),
    h("p", { class: "pn-faint" }, "Give the same name again to correct an earlier import."),
    h("label", { class: "pn-row" }, byModel, "A model made them, not a person"),
    field("Split", split),
    field("Farm, house or camera", site.element),
    h("div", {}, h("button", { class: "pn-button primary" }, "Preview")),
  );
}
