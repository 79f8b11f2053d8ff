// One photo's thinning plan, which follows the controls and a person's choices at once.

import { get, may, post } from "../api.js";
import { button, emptyState, fill, h, notify } from "../dom.js";
import { REDO_KEYS, UNDO_KEYS, keyButton } from "../keys.js";
import { action } from "../parts/pieces.js";
import { count } from "../parts/words.js";
import { goTo } from "../shell.js";
import { freshKey, step, withClusters } from "./choosing.js";
import { clusterCards, fruitFacts } from "./clusters.js";
import { PhotoList } from "./photos.js";
import { openPlanning } from "./planning.js";
import { Rules } from "./rules.js";
import { Stage } from "./stage.js";

const HINT = "Tap fruit to keep, remove, split off or merge them. Tap a cluster to zoom.";

export function create(root) {
  let [photo, plan, view, stale] = [null, null, null, false];
  let turn = Promise.resolve();
  const selected = new Set();
  const steps = { done: [], undone: [] };
  const chosen = () => [...selected].map((index) => plan.fruit[index]);
  const zoomed = () => plan.clusters.find((cluster) => `${cluster.view}` === `${view}`);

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
    list.show(photo, plan.fruit.filter(({ remove }) => remove).length);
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
      await list.load();
      [layout.hidden, empty.hidden] = [list.empty, !list.empty];
      const [wanted, first] = [request.photo ?? photo, await list.near(0)];
      // The photo may have been removed since it was last open.
      if (wanted) await load(wanted).catch((error) => (first ? load(first) : failed(error)));
      else if (first) await load(first);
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
    cards.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }

  function tapped({ index, cluster }) {
    if (cluster) return zoom(plan.clusters.find((one) => one.cluster === cluster));
    if (index === undefined) selected.clear();
    else if (!selected.delete(index)) selected.add(index);
    draw();
  }

  const send = (id, choices) =>
    post(`thin/photos/${id}/choices`, { key: freshKey(), choices, rules: rules.changes });

  function choose(fruit, values) {
    const own = { photo, ...step(fruit, values) };
    selected.clear();
    draw();
    if (!own.done.length) return;
    inTurn(async () => {
      await send(own.photo, own.done);
      Object.assign(steps, { done: [...steps.done, own], undone: [] });
      await load(photo);
    });
  }

  const retrace = (from, to) =>
    inTurn(async () => {
      const own = steps[from].at(-1);
      if (!own) return;
      await send(own.photo, own[to]);
      steps[to].push(steps[from].pop());
      await load(own.photo);
    });

  const some = () => selected.size > 0;
  const commands = [
    { keys: ["k"], label: "Keep", able: some, run: () => choose(chosen(), { remove: false }) },
    { keys: ["x"], label: "Remove", able: some, run: () => choose(chosen(), { remove: true }) },
    {
      keys: ["s"],
      label: "Split off",
      able: () => chosen().some(({ cluster }) => cluster),
      run: () => choose(chosen(), { cluster: freshKey() }),
    },
    {
      keys: ["m"],
      label: "Merge",
      able: () => new Set(chosen().map((one) => one.cluster ?? one)).size > 1,
      run: () => choose(withClusters(chosen(), plan), { cluster: freshKey() }),
    },
    {
      keys: ["r"],
      label: "Reset",
      able: () => (some() ? chosen() : plan.fruit).some(({ chosen_by: who }) => who),
      run: () => choose(some() ? chosen() : plan.fruit, { remove: null, cluster: null }),
    },
    {
      keys: UNDO_KEYS,
      label: "Undo",
      able: () => steps.done.length > 0,
      run: () => retrace("done", "undone"),
    },
  ];
  const wholePhoto = { keys: ["escape"], label: "Whole photo", run: () => zoom(null) };
  const others = [
    wholePhoto,
    { keys: REDO_KEYS, label: "Redo", run: () => retrace("undone", "done") },
    {
      keys: ["c"],
      label: "Zoom to the next cluster",
      run: () => zoom(plan.clusters[plan.clusters.indexOf(zoomed()) + 1]),
    },
    { keys: ["n"], label: "Next photo", run: () => move(1) },
    { keys: ["p"], label: "Previous photo", run: () => move(-1) },
  ];
  const guarded = (one) => ({ ...one, run: () => one.able() && one.run() });

  function draw() {
    stage.look(photo, plan, view);
    stage.select(selected);
    commands.forEach((command, index) => (buttons[index].disabled = !command.able()));
    zoomOut.hidden = !view;
    outline.hidden = !plan.fruit.some((one) => one.cluster && one.outline === "ellipse");
    print.href = `/api/thin/photos/${photo}/sheet?${new URLSearchParams(rules.query)}`;
    const going = plan.fruit.filter(({ remove }) => remove).length;
    fill(title, `Remove ${going} of ${plan.fruit.length} fruit`);
    const many = some() ? `${count(selected.size, "fruit", "fruit")} selected` : HINT;
    fill(line, selected.size === 1 ? fruitFacts(chosen()[0]) : many);
    fill(
      cards,
      clusterCards(plan, zoomed(), (one) => zoom(one === zoomed() ? null : one)),
    );
  }

  const rules = new Rules(replan);
  const list = new PhotoList(rules, (id) => inTurn(() => load(id)));
  const stage = new Stage(tapped);
  const buttons = commands.map((command) => keyButton(command));
  const zoomOut = keyButton(wholePhoto, "thin-out");
  const [title, line] = [h("h2", { class: "pn-grow" }), h("p", { class: "pn-faint pn-grow" })];
  const cards = h("div", { class: "pn-list thin-clusters" });
  const print = h("a", { class: "pn-button", target: "_blank" }, "Print");
  const outline = action("Outline with SAM", async () => {
    notify("SAM is outlining this photo. The first one can take half a minute.");
    await post(`thin/photos/${photo}/outline`);
    replan();
  });
  const planAll = () => openPlanning(rules, () => enter());
  const planning = () => may("reviewer") && action("Plan and export…", planAll, "primary");
  const layout = h(
    "div",
    { class: "thin-layout", hidden: true },
    list.element,
    h(
      "div",
      { class: "thin-middle" },
      h("div", { class: "pn-row" }, buttons),
      stage.element,
      h("div", { class: "pn-row thin-foot" }, line, outline, print),
    ),
    h("div", { class: "pn-panel thin-side" }, title, cards, rules.element),
  );
  const empty = emptyState(
    "Nothing to thin yet",
    "A plan needs photos whose fruit are boxed, by you or by the detector.",
    button("Box some fruit", () => goTo("editor")),
    planning(),
  );
  stage.element.append(zoomOut);
  list.element.prepend(planning() || "");
  empty.hidden = true;
  fill(root, layout, empty);
  return { keys: () => (plan ? [...commands.map(guarded), ...others] : []), shown: enter };
}
