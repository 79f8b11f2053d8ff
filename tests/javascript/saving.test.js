import assert from "node:assert/strict";
import { test } from "node:test";
import { Browser } from "./browser.js";

const RETRY = 600;
const grade = (/** @type {number} */ fruit, level = "1") => ({
  kind: "grade",
  fruit,
  attribute: "occlusion",
  level,
});

/** @param {{edit: {changes: {fruit: number}[]}}[]} refused */
const fruitOf = (refused) => [...refused].map(({ edit }) => [...edit.changes].map((c) => c.fruit));

async function opened() {
  const browser = new Browser();
  return { browser, server: browser.server, tab: await browser.openTab() };
}

test("edits made offline arrive in order, at most 100 to a request", async () => {
  const { browser, server, tab } = await opened();
  const changes = Array.from({ length: 250 }, (_, fruit) => grade(fruit));
  server.network = "down";
  for (const change of changes) tab.outbox.save([change]);
  await browser.wait(RETRY);
  assert.deepEqual([tab.outbox.waiting, tab.outbox.trouble], [250, "Can't reach the server"]);
  server.network = "up";
  await browser.wait(RETRY);
  assert.deepEqual(server.changes, changes);
  assert.deepEqual(
    server.deliveries.map(({ length }) => length),
    [100, 100, 50],
  );
  assert.deepEqual([tab.outbox.waiting, tab.outbox.trouble], [0, null]);
});

test("an edit whose answer is lost goes again under the same key", async () => {
  const { browser, server, tab } = await opened();
  server.network = "losing answers";
  const key = tab.outbox.save([grade(1)]);
  await browser.wait();
  assert.equal(tab.outbox.waiting, 1);
  server.network = "up";
  await browser.wait(RETRY);
  assert.deepEqual(
    server.deliveries.flat().map((edit) => edit.key),
    [key, key],
  );
});

test("what a closed tab left goes before a newer answer from another tab", async () => {
  const { browser, server, tab } = await opened();
  const other = await browser.openTab();
  server.network = "down";
  tab.outbox.save([grade(1, "0")]);
  tab.close();
  server.network = "up";
  other.outbox.save([grade(1, "2")]);
  await browser.wait();
  assert.deepEqual(server.changes, [grade(1, "0"), grade(1, "2")]);
});

test("one person's waiting edits are never sent as another's", async () => {
  const { browser, server, tab } = await opened();
  server.network = "down";
  tab.outbox.save([grade(1)]);
  tab.close();
  Object.assign(server, { network: "up", name: "Bo" });
  (await browser.openTab()).close();
  assert.deepEqual(server.changes, []);
  server.name = "Ana";
  await browser.openTab();
  assert.deepEqual(server.changes, [grade(1)]);
});

test("with no room in storage an edit is still sent, and leaving asks first", async () => {
  const { browser, server, tab } = await opened();
  server.network = "down";
  tab.outbox.save([grade(1)]);
  assert.equal(tab.fire("beforeunload"), true);
  browser.storageIsFull = true;
  tab.outbox.save([grade(2)]);
  assert.equal(tab.fire("beforeunload"), false);
  server.network = "up";
  await browser.wait(RETRY);
  assert.deepEqual(server.changes, [grade(1), grade(2)]);
});

test("a refused edit holds up no other, and is kept across reloads until it is forgotten", async () => {
  const { browser, server, tab } = await opened();
  server.judge = ({ changes }) => (changes[0].fruit === 2 ? undefined : { status: "refused" });
  const keys = [1, 2, 3].map((fruit) => tab.outbox.save([grade(fruit)]));
  await browser.wait();
  assert.deepEqual(server.changes, [grade(2)]);
  tab.close();
  const { refusals } = await browser.openTab();
  assert.deepEqual(fruitOf(refusals.all), [[1], [3]]);
  refusals.forget([keys[0]]);
  assert.deepEqual(fruitOf((await browser.openTab()).refusals.all), [[3]]);
});

test("a refusal is listed even when storage is full", async () => {
  const { browser, server, tab } = await opened();
  browser.storageIsFull = true;
  server.judge = () => ({ status: "refused" });
  tab.outbox.save([grade(1)]);
  await browser.wait();
  assert.deepEqual(fruitOf(tab.refusals.all), [[1]]);
});

test("answering again takes that answer, and no other, off the refused list", async () => {
  const { browser, server, tab } = await opened();
  server.judge = () => ({ status: "refused" });
  tab.outbox.save([grade(1), grade(2)]);
  tab.outbox.save([grade(3)]);
  await browser.wait();
  server.judge = () => undefined;
  tab.outbox.save([grade(1, "2"), { ...grade(2), attribute: "ripeness" }, grade(3, "2")]);
  await browser.wait();
  assert.deepEqual(fruitOf(tab.refusals.all), [[2]]);
});
