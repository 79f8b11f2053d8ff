// The header's word on whether this person's work is saved, and the list of whatever is not.

import { session } from "../api.js";
import { button, fill, h } from "../dom.js";
import { levelName, titleOf } from "../levels.js";
import { outbox } from "../outbox.js";
import { openDialog, table } from "../parts/pieces.js";
import { when } from "../parts/words.js";
import { refusals } from "./refusals.js";

/** @import { Change, Refusal } from "./refusals.js" */

const CHANGES_NAMED = 3;
/** @type {Record<string, string>} */
const CHANGES = {
  add: "A new box",
  box: "A moved box",
  mask: "An outline",
  state: "Whether it is a fruit",
  complete: "Whether a photo is complete",
  settle: "A ruling",
  thinning: "A thinning choice",
  undo: "An undo",
};

export function savedState() {
  const element = h("span", { id: "pn-saved", role: "status" });
  const opener = button("", showRefusals);
  let refused = refusals.all.length;

  function show() {
    const { waiting, trouble } = outbox;
    const [state, text] = inWords(waiting, trouble, refused);
    element.dataset.state = state;
    element.title = trouble ? `${trouble}. Your edits are kept here and will be sent.` : "";
    opener.textContent = `${refused} not saved`;
    fill(element, text, refused > 0 && opener);
  }

  outbox.addEventListener("change", show);
  refusals.addEventListener("change", () => {
    refused = refusals.all.length;
    show();
  });
  show();
  return element;
}

/**
 * @param {number} waiting
 * @param {string | null} trouble
 * @param {number} refused
 */
function inWords(waiting, trouble, refused) {
  if (waiting) return trouble ? ["stuck", `${waiting} waiting: ${trouble}`] : ["saving", "Saving…"];
  return refused ? ["refused", ""] : ["saved", "Saved"];
}

function showRefusals() {
  const { dialog, body } = openDialog("Not saved");
  const listed = refusals.all;
  // A conflict would only meet the same edit of somebody else's again.
  const retryable = listed.filter(({ outcome }) => outcome.status === "refused");

  /** @param {Refusal[]} chosen */
  function close(chosen) {
    refusals.forget(chosen.map(({ edit }) => edit.key));
    dialog.close();
  }

  function retry() {
    for (const { edit } of retryable) resend(edit);
    close(retryable);
  }

  const buttons = [
    retryable.length > 0 && button("Try again", retry, "primary"),
    button("Discard", () => close(listed)),
  ];
  fill(
    body,
    h("p", {}, "These edits are not in the project. Try again once the cause is put right."),
    h("div", { class: "pn-row" }, buttons),
    table(["Edit", "Why", "When"], listed.map(row)),
  );
}

/**
 * A page of grades goes one by one, so that a fruit that is gone doesn't hold up the others.
 *
 * @param {Refusal["edit"]} edit
 */
function resend({ key, changes, ...extra }) {
  const page = changes.length > 1 && changes.every(({ kind }) => kind === "grade");
  if (page) for (const change of changes) outbox.save([change], extra);
  else outbox.save(changes, { key, ...extra });
}

/** @param {Refusal} refusal */
function row({ edit: { changes }, outcome, time }) {
  const more = changes.length - CHANGES_NAMED;
  const lines = changes.slice(0, CHANGES_NAMED).map(describe);
  if (more > 0) lines.push(`and ${more} more`);
  return [lines.map((line) => h("div", {}, line)), outcome.message, when(time / 1000)];
}

/** @param {Change} change */
function describe({ kind, fruit, attribute, level }) {
  const which = typeof fruit === "number" ? ` (fruit ${fruit})` : "";
  if (!attribute) return (CHANGES[kind] ?? kind) + which;
  const name = attribute in session.questions ? levelName(attribute, level) : level;
  return `${titleOf(attribute)}: ${name}${which}`;
}
