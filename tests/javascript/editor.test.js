import assert from "node:assert/strict";
import { test } from "node:test";
import { Browser, plain } from "./browser.js";
import { fruit } from "./server.js";

const POLL = 3500;
const LOOK = 500;
/** @type {[number, number, number, number][]} */
const [LEFT, RIGHT, LOW] = [
  [10, 10, 90, 90],
  [200, 10, 280, 90],
  [10, 300, 90, 380],
];

/**
 * @param {Browser} browser
 * @param {{photo: number}} [request]
 */
async function openEditor(browser, request) {
  const tab = await browser.openTab();
  const desk = new tab.Desk(() => {});
  desk.enter(request);
  await browser.wait(LOOK);
  /** @param {string[]} keys */
  const press = (...keys) => {
    for (const key of keys) {
      /** @type {{keys: string[], run: () => void}[]} */
      const bindings = tab.bindingsOf(desk, tab.commandsOf(desk));
      bindings.find((binding) => binding.keys.includes(key))?.run();
    }
  };
  return { tab, desk, press };
}

/** @param {Browser["server"]["photos"][number]} [first] What photo 1 holds. */
async function opened(first = {}) {
  const browser = new Browser();
  browser.server.photos[1] = first;
  return { browser, server: browser.server, ...(await openEditor(browser)) };
}

/** @param {{photo: {fruit: {xyxy: number[]}[]}}} desk */
const boxes = (desk) => plain(desk.photo.fruit.map(({ xyxy }) => xyxy));

/**
 * @param {number} prediction
 * @param {[number, number, number, number]} xyxy
 */
const suggested = (prediction, xyxy) => ({ prediction, xyxy, confidence: 0.9, grades: {} });

/** @param {{photo: {fruit: {state: string}[]}}} desk */
const states = (desk) => plain(desk.photo.fruit.map(({ state }) => state));

test("a box that is drawn, moved and graded shows at once, and each edit names the last", async () => {
  const { browser, server, desk } = await opened();
  desk.fruit.draw(LEFT);
  desk.fruit.change(desk.selected, { xyxy: RIGHT });
  desk.fruit.grade("2");
  assert.deepEqual([boxes(desk), desk.selected.grades.occlusion.level], [[RIGHT], "2"]);
  await browser.wait();
  const [added, moved, graded] = server.changes;
  assert.deepEqual([added.kind, added.xyxy, graded.fruit], ["add", LEFT, added.fruit]);
  const parent = server.edits[0].key;
  assert.deepEqual(moved, { kind: "box", fruit: added.fruit, value: RIGHT, parent });
});

test("undo and redo need no network, and go back to the photo that they change", async () => {
  const { browser, server, desk } = await opened({ fruit: [fruit(7, LEFT)] });
  server.network = "down";
  desk.fruit.change(desk.photo.get(7), { xyxy: RIGHT });
  desk.next();
  await browser.wait();
  assert.equal(desk.photo.id, 2);
  desk.undo();
  await browser.wait();
  assert.deepEqual([desk.photo.id, boxes(desk)], [1, [LEFT]]);
  desk.redo();
  assert.deepEqual(boxes(desk), [RIGHT]);
});

test("an edit that is still waiting shows on top of the server's photo after a reload", async () => {
  const { browser, server, tab, desk } = await opened({ fruit: [fruit(7, LEFT)] });
  const reachable = server.fetch;
  server.network = "down";
  desk.fruit.draw(RIGHT);
  tab.close();
  server.network = "up";
  server.fetch = (url, options) =>
    url === "/api/edits" ? Promise.reject(new Error()) : reachable(url, options);
  assert.deepEqual(boxes((await openEditor(browser, { photo: 1 })).desk), [LEFT, RIGHT]);
});

test("other people's boxes arrive only until this person edits the photo", async () => {
  const { browser, server, desk } = await opened();
  server.photos[1] = { fruit: [fruit(7, LEFT)] };
  await browser.wait(POLL);
  assert.deepEqual(boxes(desk), [LEFT]);
  desk.fruit.draw(LOW);
  server.photos[1] = { fruit: [fruit(7, RIGHT)] };
  await browser.wait(POLL);
  assert.deepEqual(boxes(desk), [LEFT, LOW]);
});

test("a photo with an undecided suggestion is not complete until that is decided", async () => {
  const { browser, server, desk } = await opened({ suggestions: [suggested(5, LEFT)] });
  desk.complete();
  await browser.wait();
  assert.deepEqual([desk.asking, server.changes], ["undecided", []]);
  desk.completeWith("rejected");
  await browser.wait();
  const [rejected, complete] = server.edits[0].changes;
  assert.deepEqual([rejected.prediction, rejected.state], [5, "rejected"]);
  assert.deepEqual([complete, desk.photo.id], [{ kind: "complete", photo: 1, value: true }, 2]);
});

for (const outcome of /** @type {const} */ ([
  { status: "refused", message: "No." },
  { status: "saved", message: "That went to a reviewer, and changed nothing." },
])) {
  test(`an edit that is ${outcome.status} with a message gives way to the server's photo`, async () => {
    const { browser, server, desk } = await opened({ fruit: [fruit(7, LEFT)] });
    server.judge = () => outcome;
    desk.select(desk.photo.get(7));
    desk.fruit.reject();
    assert.equal(desk.photo.get(7).state, "rejected");
    await browser.wait();
    assert.equal(desk.photo.get(7).state, "confirmed");
  });
}

test("a conflict shows both boxes, outlasts a reload, and is unsaved until the choice", async () => {
  const { browser, server, ...first } = await opened({ fruit: [fruit(7, LEFT)] });
  server.photos[1] = { fruit: [fruit(7, LOW, "theirs")] };
  const conflict = { photo: 1, fruit: 7, aspect: "box", value: LOW, author: "Bo", own: false };
  server.judge = () => ({ status: "conflict", conflict: { ...conflict, parent: "theirs" } });
  first.desk.fruit.change(first.desk.photo.get(7), { xyxy: RIGHT });
  await browser.wait();
  first.tab.close();
  server.judge = () => undefined;

  const { tab, desk } = await openEditor(browser);
  const { theirs, mine } = plain(desk.conflictSides);
  assert.deepEqual([theirs.xyxy, mine.xyxy, tab.refusals.all.length], [LOW, RIGHT, 1]);
  desk.choose(true);
  await browser.wait();
  assert.deepEqual(server.changes, [{ kind: "box", fruit: 7, value: RIGHT, parent: "theirs" }]);
  assert.deepEqual([desk.conflict, tab.refusals.all.length], [undefined, 0]);
});

test("it holds three photos, lets a skipped one go, and keeps only the open one on leaving", async () => {
  const { browser, server, tab, desk } = await opened();
  assert.deepEqual(server.held, [1, 2, 3]);
  desk.skip();
  await browser.wait(300);
  assert.deepEqual([desk.photo.id, server.held], [2, [2, 3, 4]]);
  desk.leave();
  await browser.wait();
  assert.deepEqual(server.held, [2]);
  desk.enter();
  await browser.wait(300);
  assert.deepEqual(server.held, [2, 3, 4]);
  tab.close();
  assert.deepEqual(server.held, [2]);
});

test("two requests for work at once queue no photo twice", async () => {
  const { desk } = await opened();
  desk.itinerary.queue = [];
  await Promise.all([desk.itinerary.refill(), desk.itinerary.refill()]);
  const queued = plain(desk.itinerary.queue).map((/** @type {any} */ stop) => stop.photo);
  assert.deepEqual(queued, [2, 3, 4]);
});

test("Space accepts a fresh suggestion, and never the one just rejected", async () => {
  const suggestions = [suggested(5, LEFT), suggested(6, RIGHT)];
  const { desk, press } = await opened({ suggestions });
  press("space", "x", "space");
  assert.deepEqual(states(desk), ["confirmed", "rejected"]);
});

test("look-alikes follow each answer, and none is accepted before it could be seen", async () => {
  const browser = new Browser();
  const { server } = browser;
  server.suggesting = true;
  const { desk, press } = await openEditor(browser);
  /** @param {[number, number, number, number]} xyxy */
  const alike = (xyxy) => {
    const mask = { x: xyxy[0], y: xyxy[1], width: 80, height: 80, runs: [0, 6400] };
    return { prediction: null, xyxy, confidence: 0.9, grades: {}, mask };
  };
  server.photos[1] = { suggestions: [alike(RIGHT), alike(LOW)] };
  desk.fruit.draw(LEFT);
  await browser.wait(100);
  press("shift+a");
  assert.deepEqual(states(desk), ["confirmed", "suggested", "suggested"]);

  // The selected box stays, though the server drops it, or the next key would answer for another.
  server.photos[1] = { suggestions: [] };
  press("space", "space");
  await browser.wait(LOOK);
  assert.deepEqual([plain(desk.selected.xyxy), desk.photo.undecided.length], [LOW, 1]);
  press("x");
  await browser.wait();
  const said = server.changes.map(({ kind, state, suggested }) => [kind, state, suggested]);
  assert.deepEqual(said, [
    ["add", "confirmed", undefined],
    ["add", "confirmed", true],
    ["mask", undefined, true],
    ["add", "rejected", true],
  ]);
});

test("with nothing selected, Space first shows the suggestion that it would accept", async () => {
  const { desk, press } = await opened({ suggestions: [suggested(5, LEFT)] });
  press("escape", "space");
  assert.deepEqual([states(desk), desk.selected.prediction], [["suggested"], 5]);
});

test("an outline inside a rejected box is a fruit of its own", async () => {
  const { browser, server, desk, press } = await opened({ fruit: [fruit(7, [10, 10, 280, 90])] });
  press("f", "x");
  desk.sam.click([40, 40], true);
  await browser.wait();
  press("space");
  await browser.wait();
  assert.deepEqual(states(desk), ["rejected", "confirmed"]);
  assert.deepEqual(server.changes[1].xyxy, [20, 20, 70, 70]);
});

test("an outline is neither accepted before it shows nor dropped by turning the page", async () => {
  const { browser, server, desk, press } = await opened();
  desk.sam.click([40, 40], true);
  press("space", ".");
  await browser.wait();
  assert.deepEqual([server.changes, desk.photo.id, desk.asking], [[], 1, "outline"]);
  press("space");
  await browser.wait(LOOK);
  const kinds = server.changes.map(({ kind }) => kind);
  assert.deepEqual([kinds, desk.photo.id], [["add", "mask"], 2]);

  desk.sam.click([40, 40], true);
  await browser.wait();
  press(",", "shift+d");
  await browser.wait(LOOK);
  assert.deepEqual([server.edits.length, desk.photo.id], [1, 1]);
});

test("a double press stores nothing about the next photo", async () => {
  const { browser, server, desk, press } = await opened({ fruit: [fruit(7, LEFT)] });
  server.photos[2] = { fruit: [fruit(8, LEFT)] };
  press("enter");
  await browser.wait(150);
  assert.deepEqual([desk.photo.id, desk.photo.fruit.length], [2, 1]);
  press("enter", "f", "x", "1");
  await browser.wait(LOOK);
  assert.deepEqual(server.changes, [{ kind: "complete", photo: 1, value: true }]);
  press("enter");
  await browser.wait();
  assert.equal(server.changes[1].photo, 2);
});

test("suggestions that have only just arrived are not accepted with the rest", async () => {
  const { browser, server, desk, press } = await opened({ suggestions: [suggested(5, LEFT)] });
  server.photos[1] = { suggestions: [suggested(5, LEFT), suggested(6, RIGHT)] };
  await desk.ledger.load(1);
  press("shift+a");
  assert.deepEqual(states(desk), ["suggested", "suggested"]);
  await browser.wait(LOOK);
  press("shift+a");
  assert.deepEqual(states(desk), ["confirmed", "confirmed"]);
});

test("skipped photos come round again, down to the last one", async () => {
  const { browser, desk, press } = await opened();
  const shown = [];
  for (const key of ["n", "n", "shift+e", "shift+e", "shift+e", "n", "n", "shift+e", "n"]) {
    press(key);
    await browser.wait(LOOK);
    shown.push(desk.photo.id);
  }
  assert.deepEqual(shown, [2, 3, 4, 5, 1, 2, 1, 2, 2]);
  assert.match(desk.why, /You skipped it/);
});

test("only a grade that follows one's own unseen one amends it", async () => {
  const graded = { occlusion: { level: "0", disputed: false, seen: [3] } };
  const photo = { fruit: [fruit(7, LEFT), { ...fruit(8, RIGHT), grades: graded }] };
  const { browser, server, press } = await opened(photo);
  press("f", "1", "2", "f", "3", "2");
  await browser.wait();
  const amends = server.changes.map((change) => change.amends);
  assert.deepEqual(amends, [false, true, false, false]);
});

test("coming back from another tab shows what was changed there", async () => {
  const { browser, server, tab, desk } = await opened({ fruit: [fruit(7, LEFT)] });
  desk.fruit.change(desk.photo.get(7), { xyxy: RIGHT });
  await browser.wait();
  server.photos[1] = { fruit: [fruit(7, LOW, "other tab")] };
  await browser.wait(POLL);
  tab.fire("focus");
  await browser.wait();
  assert.deepEqual([boxes(desk), desk.photo.get(7).box_parent], [[LOW], "other tab"]);
});
