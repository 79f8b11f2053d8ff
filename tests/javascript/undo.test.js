import assert from "node:assert/strict";
import { test } from "node:test";
import { Browser } from "./browser.js";

const CHANGES = [{ kind: "complete", photo: 1, value: true }];

/** @param {Browser} browser */
async function screen(browser) {
  const tab = await browser.openTab();
  return { tab, history: new tab.History("grade") };
}

test("undo names the edit, and redo names the undo", async () => {
  const browser = new Browser();
  const { history } = await screen(browser);
  const key = history.save(CHANGES, "memo");
  const undone = history.undo();
  assert.deepEqual([undone.memo, history.canUndo, history.undo()], ["memo", false, undefined]);
  assert.equal(history.redo().memo, "memo");
  await browser.wait();
  assert.deepEqual(browser.server.changes, [
    ...CHANGES,
    { kind: "undo", of: key },
    { kind: "undo", of: undone.key },
  ]);
});

test("a new edit ends the chance to redo", async () => {
  const { history } = await screen(new Browser());
  history.save(CHANGES, 1);
  history.undo();
  assert.equal(history.canRedo, true);
  history.save(CHANGES, 2);
  assert.equal(history.redo(), undefined);
});

test("the last hundred steps survive a reload", async () => {
  const browser = new Browser();
  const first = await screen(browser);
  for (let step = 1; step <= 120; step++) first.history.save(CHANGES, step);
  first.tab.close();
  const { history } = await screen(browser);
  const steps = [];
  while (history.canUndo) steps.push(history.undo().memo);
  assert.deepEqual([steps.length, steps[0], steps.at(-1)], [100, 120, 21]);
});

test("a tab that did nothing leaves the history of another alone, and follows it", async () => {
  const browser = new Browser();
  const [busy, idle] = [await screen(browser), await screen(browser)];
  busy.history.save(CHANGES, "memo");
  busy.tab.fire("blur");
  assert.equal(idle.history.canUndo, true);
  busy.history.save(CHANGES, "newer");
  busy.tab.close();
  idle.tab.close();
  assert.equal((await screen(browser)).history.undo().memo, "newer");
});

test("undo passes over an edit that was not saved", async () => {
  const browser = new Browser();
  const { history } = await screen(browser);
  history.save(CHANGES, "saved");
  await browser.wait();
  browser.server.judge = () => ({ status: "refused" });
  history.save(CHANGES, "refused");
  await browser.wait();
  assert.equal(history.undo().memo, "saved");
});
