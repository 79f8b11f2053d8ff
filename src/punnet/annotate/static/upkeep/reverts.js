// Imports and people's work, and the dialog that takes them back.

import { get, may, post } from "../api.js";
import { fill, h } from "../dom.js";
import { action, field, openDialog, section, table } from "../parts/pieces.js";
import { count, when } from "../parts/words.js";
import { followInDialog } from "../shared/follow-job.js";
import { reversal } from "./outcomes.js";

function revertDialog(title, verb, target, changed) {
  const { dialog, body } = openDialog(title, "pn-upkeep-form");
  const since = h("input", { type: "datetime-local", onchange: preview });
  const effects = h("div", { class: "pn-section", role: "status" });
  const confirm = action(verb, start, "primary");
  const chosen = () => ({ ...target, since: since.value ? new Date(since.value) / 1000 : null });
  let asked = 0;

  async function preview() {
    const mine = ++asked;
    confirm.disabled = true;
    fill(effects, "Counting…");
    const told = await get("upkeep/revert", chosen()).catch((why) => why);
    if (mine !== asked) return;
    confirm.disabled = !told.changes;
    fill(effects, told.changes ? reversal(told) : h("p", { class: "pn-trouble" }, told.message));
  }

  async function start() {
    const job = await post("upkeep/revert", chosen());
    dialog.close();
    followInDialog(openDialog(title), job, changed);
  }

  const from = target.author && field("Only from this time on (leave empty for all)", since);
  const safe = h("p", { class: "pn-faint" }, "Nothing is erased, so you can change your mind.");
  fill(body, from, effects, safe, h("div", {}, confirm));
  preview();
}

export function revertsPanel({ batches, authors }, changed) {
  const offer = (verb, what, target) =>
    may("admin") &&
    h(
      "div",
      { class: "pn-row" },
      action(`${verb}…`, () => revertDialog(`${verb} ${what}`, verb, target, changed)),
    );
  const titled = (title, { author, created, unfinished }) => [
    title,
    unfinished && h("b", { class: "pn-trouble" }, " · Unfinished"),
    h("div", { class: "pn-faint" }, `${author} · ${when(created)}`),
  ];
  const imported = (one) => [
    titled(`${one.id}: ${one.note}`, one),
    one.photos > 0 && count(one.photos, "new photo"),
    one.reverted ? "Reverted" : offer("Revert", `import ${one.id}`, { batch: one.id }),
  ];
  const person = ({ name, edits, last }) => [
    [name, h("div", { class: "pn-faint" }, `Latest ${when(last)}`)],
    count(edits, "save"),
    offer("Revert", `${name}'s work`, { author: name }),
  ];
  const revert = (one) => [
    titled(`${one.unfinished ? "Revert of" : "Reverted"} ${one.note}`, one),
    one.unfinished && offer("Finish", `the revert of ${one.note}`, { batch: one.id, finish: true }),
    one.reverted
      ? "Undone"
      : !one.undoing && offer("Undo", `the revert of ${one.note}`, { batch: one.id }),
  ];
  const ofKind = (wanted) => batches.filter(({ kind }) => kind === wanted);
  const halfDone = ofKind("revert").filter(({ unfinished }) => unfinished);
  const ended = ofKind("revert").filter(({ unfinished }) => !unfinished);
  const listed = (title, rows, none) =>
    section(title, rows.length ? table(null, rows) : h("p", { class: "pn-faint" }, none));
  return [
    h("p", { class: "pn-faint" }, "You see what would go first. What others built on it stays."),
    halfDone.length > 0 && listed("Unfinished reverts", halfDone.map(revert)),
    listed("Imports", ofKind("import").map(imported), "None yet. Add photos or labels in Photos."),
    listed("People's work", authors.map(person), "Nobody has work to revert."),
    listed("Reverts", ended.map(revert), "No revert has been finished."),
  ];
}
