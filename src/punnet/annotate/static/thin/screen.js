// One photo's thinning plan, which follows the controls and a person's choices at once.

import { get, may, post } from "../api.js";
import { button, emptyState, fill, h, notify } from "../dom.js";
import { REDO_KEYS, UNDO_KEYS, keyButton } from "../keys.js";
import { newKey, outbox } from "../outbox.js";
import { action } from "../parts/pieces.js";
import { count } from "../parts/words.js";
import { goTo, setAddress } from "../shell.js";
import { assumeWaiting, step, withClusters } from "./choosing.js";
import { clusterCards, fruitFacts, placesOf } from "./clusters.js";
import { PhotoList, scrollWithin } from "./photos.js";
import { openPlanning } from "./planning.js";
import { Rules } from "./rules.js";
import { Stage } from "./stage.js";

const HINT = "Tap fruit to keep, remove, split off or merge them. Tap a cluster to zoom.";
const WAITING = "Your choices are kept on this device. The plan follows once they are saved.";
const NO_CHOICE = { remove: null, cluster: null };

const hasChoice = ({ choice, group }) => choice !== null || group !== null;

export function create(root) {
  let [photo, plan, view, job, stale] = [null, null, null, null, false];
  let turn = Promise.resolve();
  const selected = new Set();
  const steps = { done: [], undone: [] };
  const chosen = () => [...selected].map((index) => plan.fruit[index]);
  const zoomed = () => placesOf(plan).find((one) => `${one.view}` === `${view}`);
  const record = () => setAddress({ photo, cluster: plan && zoomed()?.cluster, plan: job }, root);

  /** Runs after whatever was asked for before, so that answers never cross. */
  const inTurn = (work) => (turn = turn.then(work).catch(failed));

  function failed(error) {
    notify(error.message, { lasting: true });
  }

  async function load(id) {
    const next = await get(`thin/photos/${id}`, rules.query);
    if (id !== photo) view = null;
    if (id !== photo || next.fruit.length !== plan.fruit.length) selected.clear();
    [photo, plan] = [id, next];
    stage.mark(plan.marks);
    assumeWaiting(photo, plan);
    draw();
  }

  // A slider sends many changes; those that come while one is answered share the next answer.
  function replan() {
    if (stale || !photo) return;
    stale = true;
    inTurn(() => {
      stale = false;
      return load(photo);
    });
  }

  const enter = (request = {}) =>
    inTurn(async () => {
      list.recount();
      await list.load();
      [layout.hidden, empty.hidden] = [list.empty, !list.empty];
      const [wanted, first] = [request.photo ?? photo, await list.near(0)];
      // The photo may have been removed since it was last open.
      const instead = (error) => {
        if (request.photo || !first) failed(error);
        return first && load(first);
      };
      if (wanted) await load(wanted).catch(instead);
      else if (first) await load(first);
      if (request.photo && plan) zoom(plan.clusters.find((one) => one.cluster === request.cluster));
      if (request.plan && may("reviewer")) await planAll(request.plan);
      const index = plan?.fruit.findIndex(({ fruit_id: id }) => id && id === request.fruit);
      if (!(index >= 0)) return;
      selected.clear();
      selected.add(index);
      zoom(plan.clusters.find(({ cluster }) => cluster === plan.fruit[index].cluster));
    });

  const move = (by) =>
    inTurn(async () => {
      const id = await list.near(by);
      if (id) await load(id);
    });

  function zoom(cluster) {
    view = cluster?.view ?? null;
    draw();
    scrollWithin(cards);
  }

  function tapped({ index, cluster }) {
    if (cluster) return zoom(plan.clusters.find((one) => one.cluster === cluster));
    if (index === undefined) selected.clear();
    else if (!selected.delete(index)) selected.add(index);
    draw();
  }

  /** Sends one side of a step. The plan shows it at once, and is made anew once it is saved. */
  function send(own, side) {
    own.key = outbox.save(own[side], { plan: { photo: own.photo, rules: rules.changes } });
    if (own.photo !== photo) return inTurn(() => load(own.photo));
    assumeWaiting(photo, plan);
    draw();
  }

  function choose(fruit, values) {
    const own = { photo, ...step(fruit, values) };
    selected.clear();
    if (!own.done.length) return draw();
    Object.assign(steps, { done: [...steps.done, own], undone: [] });
    send(own, "done");
  }

  function retrace(from, to) {
    const own = steps[from].pop();
    if (!own) return;
    steps[to].push(own);
    send(own, to);
  }

  outbox.addEventListener("outcome", ({ detail: { key, status } }) => {
    if (status !== "saved") {
      for (const side in steps) steps[side] = steps[side].filter((own) => own.key !== key);
    }
    if (!root.offsetParent) return;
    const sent = [...steps.done, ...steps.undone].find((own) => own.key === key);
    if (sent?.photo !== photo) list.recount();
    replan();
  });
  outbox.addEventListener("change", () => outbox.trouble && plan && drawLine());

  const some = () => selected.size > 0;
  const commands = [
    { keys: ["k"], label: "Keep", able: some, run: () => choose(chosen(), { remove: false }) },
    { keys: ["x"], label: "Remove", able: some, run: () => choose(chosen(), { remove: true }) },
    {
      keys: ["s"],
      label: "Split off",
      able: () => chosen().some(({ cluster }) => cluster),
      run: () => choose(chosen(), { cluster: newKey() }),
    },
    {
      keys: ["m"],
      label: "Merge",
      able: () => new Set(chosen().map((one) => one.cluster ?? one)).size > 1,
      run: () => choose(withClusters(chosen(), plan), { cluster: newKey() }),
    },
    {
      keys: ["r"],
      label: "Reset",
      able: () => chosen().some(hasChoice),
      run: () => choose(chosen(), NO_CHOICE),
    },
    {
      keys: UNDO_KEYS,
      label: "Undo",
      able: () => steps.done.length > 0,
      run: () => retrace("done", "undone"),
    },
  ];
  const wholePhoto = { keys: ["escape"], label: "Whole photo", run: () => zoom(null) };
  const turns = [
    { keys: ["p"], label: "Previous photo", run: () => move(-1) },
    { keys: ["n"], label: "Next photo", run: () => move(1) },
  ];
  const others = [
    wholePhoto,
    { keys: REDO_KEYS, label: "Redo", run: () => retrace("undone", "done") },
    {
      keys: ["c"],
      label: "Zoom to the next cluster",
      run: () => zoom(placesOf(plan)[placesOf(plan).indexOf(zoomed()) + 1]),
    },
    ...turns,
  ];
  const guarded = (one) => ({ ...one, run: () => one.able() && one.run() });

  function drawLine() {
    const waiting = outbox.trouble && plan.fruit.some((one) => one.waiting);
    const many = some() ? `${count(selected.size, "fruit", "fruit")} selected` : waiting ? WAITING : HINT;
    fill(line, selected.size === 1 ? fruitFacts(chosen()[0]) : many);
  }

  function draw() {
    record();
    stage.look(photo, plan, view);
    stage.select(selected, plan);
    commands.forEach((command, index) => (buttons[index].disabled = !command.able()));
    zoomOut.hidden = !view;
    resetAll.hidden = !plan.fruit.some(hasChoice);
    outline.hidden = !plan.fruit.some((one) => one.cluster && one.outline === "ellipse");
    print.href = `/api/thin/photos/${photo}/sheet?${new URLSearchParams(rules.query)}`;
    const going = plan.fruit.filter(({ remove }) => remove).length;
    fill(title, `Remove ${going} of ${plan.fruit.length} fruit`);
    fill(name, list.nameOf(photo).split("/").at(-1));
    list.show(photo, going);
    drawLine();
    fill(
      cards,
      clusterCards(plan, zoomed(), (one) => zoom(one === zoomed() ? null : one)),
    );
  }

  const rules = new Rules(() => {
    list.recount();
    replan();
  });
  const list = new PhotoList(rules, (id) => inTurn(() => load(id)));
  const stage = new Stage(tapped);
  const buttons = commands.map((command) => keyButton(command));
  const resetAll = button("Reset every choice in this photo", () => choose(plan.fruit, NO_CHOICE));
  const zoomOut = keyButton(wholePhoto, "thin-out");
  const [title, line] = [h("h2"), h("p", { class: "pn-faint pn-grow" })];
  const name = h("span", { class: "pn-faint" });
  const [back, on] = turns.map(({ label, run }, place) =>
    h("button", { class: "pn-button", "aria-label": label, title: label, onclick: run }, "←→"[place]),
  );
  const cards = h("div", { class: "pn-list thin-clusters" });
  const print = h("a", { class: "pn-button", target: "_blank" }, "Print");
  const outline = action("Outline the fruit", async () => {
    notify("Outlining the fruit. The first photo can take half a minute.");
    await post(`thin/photos/${photo}/outline`);
    replan();
  });
  function showing(id) {
    job = id;
    record();
  }
  const planAll = (asked) => openPlanning(rules, () => enter(), showing, asked);
  const planning = () => may("reviewer") && action("Plan and export…", planAll, "primary");
  const layout = h(
    "div",
    { class: "thin-layout", hidden: true },
    list.element,
    h(
      "div",
      { class: "thin-middle" },
      h("div", { class: "thin-head" }, back, h("div", {}, title, name), on),
      stage.element,
      h("div", { class: "thin-commands" }, buttons),
      h("div", { class: "pn-row thin-foot" }, line, outline, print),
    ),
    h("div", { class: "pn-panel thin-side" }, cards, resetAll, rules.element),
  );
  const empty = emptyState(
    "Nothing to thin yet",
    "A plan needs photos whose fruit are boxed, by you or by a model.",
    button("Box some fruit", () => goTo("editor")),
    planning(),
  );
  stage.element.append(zoomOut);
  list.element.prepend(planning() || "");
  empty.hidden = true;
  fill(root, layout, empty);
  function leave() {
    document.querySelector(".thin-planning")?.remove();
    job = null;
  }

  return {
    keys: () => (plan ? [...commands.map(guarded), ...others] : []),
    shown(request) {
      leave();
      enter(request);
    },
    hidden: leave,
  };
}
