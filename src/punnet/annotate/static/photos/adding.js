// From dropped files to the import's report.

import { may } from "../api.js";
import { fill, h } from "../dom.js";
import { action, choice, field, openDialog } from "../parts/pieces.js";
import { bytesOf, limits, upload } from "../parts/upload.js";
import { count, size } from "../parts/words.js";
import { followInDialog } from "../shared/follow-job.js";

const SPLITS = [
  ["", "As the files say, or let Punnet choose"],
  ["train", "train"],
  ["val", "val"],
  ["test", "test"],
];

const isPhoto = ({ name }) => limits.photo_suffixes.some((end) => name.toLowerCase().endsWith(end));

/** Calls `added` when the import has ended, even if its dialog was closed before. */
export function addPhotos(files, added) {
  const sheet = openDialog(files.every(isPhoto) ? "Add photos" : "Import");
  async function begin(origin) {
    const job = await upload(sheet, files, "import", origin);
    if (job) followInDialog(sheet, job, ended);
  }
  function ended({ dry_run: preview, state, asking }) {
    added();
    if (preview && state === "done" && !asking) sheet.dialog.close();
  }
  if (may("reviewer") && !files.every(isPhoto)) fill(sheet.body, originForm(files, begin));
  else begin({});
}

function originForm(files, begin) {
  const author = h("input", { type: "text", maxlength: 60, placeholder: "Unknown" });
  const byModel = h("input", { type: "checkbox" });
  const split = choice("Split", SPLITS);
  const origin = () => ({
    author: author.value.trim() || null,
    model_labelled: byModel.checked,
    split: split.value || null,
    dry_run: true,
  });
  return [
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
    h(
      "div",
      {},
      action("Preview", () => begin(origin()), "primary"),
    ),
  ];
}
