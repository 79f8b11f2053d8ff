// From dropped files to the import's report.

import { get, may } from "../api.js";
import { fill, h } from "../dom.js";
import { JobView } from "../jobs/view.js";
import { action, choice, field, openDialog } from "../parts/pieces.js";
import { Poller } from "../parts/poller.js";
import { bytesOf, limits, upload } from "../parts/upload.js";
import { count, size } from "../parts/words.js";

const SPLITS = [
  ["", "As the files say, or let Punnet choose"],
  ["train", "train"],
  ["val", "val"],
  ["test", "test"],
];

const isPhoto = ({ name }) => limits.photo_suffixes.some((end) => name.toLowerCase().endsWith(end));

/** Calls `added` when the import has ended, even if its dialog was closed before. */
export function addPhotos(files, added) {
  const sheet = openDialog("Add photos");
  async function begin(origin) {
    const job = await upload(sheet, files, "import", origin);
    if (job) follow(sheet, job, added);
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
  });
  return [
    h(
      "p",
      {},
      `${count(files.length, "file")}, ${size(bytesOf(files))}. `,
      "Any labels among them are imported too.",
    ),
    field("Who made the labels?", author),
    h("label", { class: "pn-row" }, byModel, "A model made them, not a person"),
    field("Split", split),
    h(
      "div",
      {},
      action("Import", () => begin(origin()), "primary"),
    ),
  ];
}

function follow({ dialog, body }, id, added) {
  const view = new JobView(() => poller.start(), { brief: true });
  let state = "running";
  const poller = new Poller(async (stale) => {
    const job = await get(`jobs/${id}`);
    if (stale()) return false;
    view.show(job);
    if (job.state !== state) added();
    state = job.state;
    if (state === "done" || (state !== "running" && !dialog.open)) poller.stop();
    return state === "running";
  });
  fill(
    body,
    view.element,
    h(
      "div",
      {},
      action("Close", () => dialog.close()),
    ),
  );
  poller.start();
}
