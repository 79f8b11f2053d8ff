// Backups and the check.

import { may, post } from "../api.js";
import { h } from "../dom.js";
import { action, openDialog, section, table } from "../parts/pieces.js";
import { size, when } from "../parts/words.js";
import { followInDialog } from "../shared/follow-job.js";

const CHECKED =
  "Tests the database, compares the labels with their history, and reads every photo and model " +
  "file for damage. It changes nothing.";
const BACKED_UP =
  "One zip of the labels, photos, models and settings. People can go on working meanwhile. " +
  "It is kept in the project's backups folder, so download it to another disk too.";

function row({ out: name, size: bytes, created }) {
  const href = `/api/upkeep/backups/${encodeURIComponent(name)}`;
  const link = h("a", { class: "pn-button", href, download: true }, "Download");
  return [
    [name, h("div", { class: "pn-faint" }, when(created))],
    size(bytes),
    may("admin") && h("div", { class: "pn-row" }, link),
  ];
}

export function backupsPanel({ backups }, changed) {
  const start = (title, kind) => async () => {
    const job = await post(`upkeep/${kind}`);
    followInDialog(openDialog(title), job, changed);
  };
  const command = h("code", {}, "punnet restore BACKUP.zip NEW-FOLDER");
  return [
    section(
      "Check",
      h("p", { class: "pn-faint" }, CHECKED),
      h("div", {}, action("Check the project", start("Check", "check"))),
    ),
    section(
      "Backups",
      h("p", { class: "pn-faint" }, BACKED_UP),
      may("admin") && h("div", {}, action("Back up now", start("Backup", "backup"), "primary")),
      backups.length ? table(null, backups.map(row)) : h("p", {}, "There is no backup yet."),
    ),
    section("Restore", h("p", { class: "pn-faint" }, "In a terminal, run ", command, ".")),
  ];
}
