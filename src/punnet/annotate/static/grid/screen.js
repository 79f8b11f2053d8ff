// A page of crops: fix the wrong ones, then confirm the rest with one key.

import {
  NOT_A_FRUIT,
  addExamples,
  answerButtons,
  answerChange,
  answerKeys,
  answersTo,
  stateChange,
} from "../answers.js";
import { session } from "../api.js";
import { awaited, openInEditor, undoControls } from "../bench.js";
import { button, emptyState, fill, h, notify } from "../dom.js";
import { FruitStage } from "../fruit-stage.js";
import { History } from "../history.js";
import { keyButton } from "../keys.js";
import { QuestionPicker } from "../question-picker.js";
import { BetterWork } from "../shared/better-work.js";
import { goTo, setAddress } from "../shell.js";
import { SuggestionNotice } from "../suggestion-notice.js";
import { DISPUTED, Filters } from "./filters.js";
import { Pages, idsOf } from "./pages.js";
import { Selection } from "./selection.js";
import { Sheet } from "./sheet.js";

const HINT = "Point at a crop, or select several, then give the answer.";

export const create = (root) => new GridScreen(root);

class GridScreen {
  #history = new History("grid", (outcome, memo) => this.#told(outcome, memo));
  #picker = new QuestionPicker("grid", (attribute) => this.#open(attribute));
  #filters = new Filters(() => this.#load());
  #pages = new Pages(() => this.#showPage());
  #sheet = new Sheet();
  #stage = new FruitStage();
  #selection = new Selection(this.#sheet, () => this.#showCursor());
  /** The answers given on this page, by fruit id. Each is saved as it is given. */
  #given = {};
  /** By fruit id, what became of an answer that did not count. */
  #failures = {};
  #confirm = { keys: ["enter"], label: "Confirm the page", run: () => this.#confirmPage() };
  #back = { keys: ["backspace"], label: "Previous page", run: () => this.#pages.previous() };
  #edit = { keys: ["e"], label: "Open in editor", run: () => this.#openInEditor() };
  #undoing = undoControls(this.#history, () => this.#undo(), () => this.#redo());
  #confirmButton = keyButton(this.#confirm, "primary");
  #backButton = keyButton({ ...this.#back, keys: ["⌫"], label: "Back" });
  #notice = new SuggestionNotice(() => this.#picker.attribute);
  #better = new BetterWork(({ request }) => request.attribute === this.#picker.attribute);
  #answers = h("div");
  #hint = h("p", {}, HINT);
  #place = h("span", { class: "pn-faint grid-place" });
  #vacant = h("div", { class: "grid-vacant" });

  constructor(root) {
    const buttons = [keyButton(this.#edit), this.#backButton, this.#confirmButton];
    const actions = h("div", { class: "pn-strip" }, buttons);
    const bar = [this.#picker.element, this.#filters.modes, this.#undoing.element];
    const main = [this.#notice.element, this.#filters.element, this.#sheet.element, this.#vacant];
    this.#filters.element.append(this.#place);
    this.#stage.element.append(this.#hint);
    this.#sheet.element.addEventListener("pointermove", () => this.#filters.letGo());
    const parts = [
      h("div", { class: "pn-bar" }, bar),
      h("div", { class: "pn-panel grid-main" }, main),
      h("div", { class: "pn-panel pn-side" }, this.#answers, this.#stage.element, this.#better.element, actions),
    ];
    fill(root, h("div", { class: "pn-bench" }, parts));
  }

  keys() {
    return [
      ...answerKeys(answersTo(this.#picker.attribute), (answer) => this.#fix(answer)),
      this.#confirm,
      this.#back,
      ...this.#selection.keys,
      this.#picker.next,
      this.#edit,
      this.#stage.wholePhoto,
      ...this.#undoing.keys,
    ];
  }

  shown(request) {
    this.#offer(this.#picker.askedBy(request));
    if (request) this.#filters.showAddress(request);
    this.#load();
  }

  hidden() {
    this.#pages.close();
    this.#filters.close();
    this.#notice.stop();
  }

  #open(attribute) {
    this.#offer(attribute);
    this.#load();
  }

  #load() {
    fill(this.#better.element);
    this.#pages.open(this.#picker.attribute, this.#filters.chosen);
    this.#picker.recount();
  }

  #offer(attribute) {
    this.#picker.choose(attribute);
    fill(this.#answers, answerButtons(attribute, (answer) => this.#fix(answer)));
    addExamples(this.#answers.firstChild, attribute);
    this.#filters.offer(attribute);
    this.#notice.start();
  }

  #openInEditor() {
    const tile = this.#selection.latest;
    if (tile) openInEditor(tile.crop.fruit);
    else notify("Select a crop first.");
  }

  #fix({ id: answer }) {
    const { page } = this.#pages;
    if (!page) return;
    const { targets } = this.#selection;
    if (!targets.length) return notify(HINT);
    if (!this.#sheet.allSeen(targets, ({ look }) => look.started)) return;
    const now = ({ fruit, answer: stored }) => this.#given[fruit.id] ?? stored;
    const crops = targets.map(({ crop }) => crop).filter((crop) => now(crop) !== answer);
    this.#selection.clear();
    if (!crops.length) return;
    const changes = crops.flatMap((crop) => [
      ...(now(crop) === NOT_A_FRUIT.id ? [stateChange(crop.fruit, "confirmed")] : []),
      changeFor(crop, page.attribute, answer, crop.fruit.id in this.#given),
    ]);
    const fixes = Object.fromEntries(idsOf(crops).map((id) => [id, answer]));
    this.#save(changes, { page, before: this.#given, after: { ...this.#given, ...fixes } });
  }

  #confirmPage() {
    const { page } = this.#pages;
    if (!page?.crops.length) return;
    // A crop whose picture can't be had is left for later, rather than holding up its page.
    const accepted = this.#acceptable().filter((tile) => tile.loaded || !tile.failed);
    if (!accepted.length) return this.#turn(this.#given);
    if (!this.#sheet.allSeen(accepted, ({ look }) => look.taken)) return;
    const crops = accepted.map(({ crop }) => crop);
    const changes = crops.map((crop) => changeFor(crop, page.attribute, crop.suggestion.level));
    const levels = Object.fromEntries(changes.map(({ fruit, level }) => [fruit, level]));
    const after = { ...this.#given, ...levels };
    this.#save(changes, { page, before: this.#given, after, turns: true });
  }

  /** The tiles that confirming would grade. An answer that is merely looked at is left alone. */
  #acceptable() {
    const untouched = ({ id }) => !(id in this.#given || id in this.#failures);
    return this.#sheet.tiles.filter(
      ({ crop }) => crop.answer === null && crop.suggestion && untouched(crop.fruit),
    );
  }

  #save(changes, memo) {
    this.#apply(memo, this.#history.save(changes, memo));
  }

  #apply(memo, key) {
    this.#pages.untilSaved(key, Object.keys(memo.after).map(Number));
    this.#picker.answered(newlyAnswered(memo));
    if (memo.turns) return this.#turn(memo.after);
    this.#step(memo, memo.after);
  }

  /** Gives the fruit that a step touched their answers on one `side` of it. */
  #step(memo, side, ids = touchedBy(memo)) {
    const given = { ...this.#given };
    for (const id of ids) {
      delete this.#failures[id];
      if (id in side) given[id] = side[id];
      else delete given[id];
    }
    this.#given = given;
    this.#showGiven();
  }

  #told({ status, overruled }, memo) {
    this.#picker.recount();
    if (memo.page !== this.#pages.page) return;
    const ids = status === "saved" ? overruled : touchedBy(memo);
    this.#step(memo, memo.before, ids);
    for (const id of ids) this.#failures[id] = status === "saved" ? "Not counted" : "Not saved";
    this.#showGiven();
  }

  #turn(given) {
    const { crops } = this.#pages.page;
    const open = idsOf(crops.filter(({ answer }) => answer === null)).filter((id) => !given[id]);
    if (open.length) notify(`${open.length} had no answer and are left for later.`);
    if (!this.#pages.page.filters) this.#better.refresh();
    this.#pages.next(open);
    this.#picker.recount();
  }

  #undo() {
    const step = this.#history.undo();
    if (!step || !this.#returnTo(step.memo)) return;
    this.#picker.answered(-newlyAnswered(step.memo));
    this.#step(step.memo, step.memo.before);
  }

  #redo() {
    const step = this.#history.redo();
    if (step && this.#returnTo(step.memo)) this.#apply(step.memo, step.key);
  }

  #returnTo({ page, before }) {
    if (!(page.attribute in session.questions)) return false;
    if (page === this.#pages.page) return true;
    this.#offer(page.attribute);
    this.#filters.show(page.filters);
    this.#pages.restore(page);
    this.#given = before;
    return true;
  }

  #showPage() {
    const { page } = this.#pages;
    const crops = page?.crops ?? [];
    this.#given = {};
    this.#failures = {};
    setAddress({ attribute: this.#picker.attribute, ...this.#filters.address }, this.#place);
    this.#sheet.element.hidden = !crops.length;
    this.#vacant.hidden = crops.length > 0;
    this.#sheet.show([...answersTo(this.#picker.attribute), DISPUTED], crops);
    this.#selection.reset();
    const { before, total } = page ?? {};
    const place = total && `${before + 1}–${before + crops.length} of ${total.toLocaleString()}`;
    fill(this.#place, crops.length > 0 && place);
    this.#backButton.hidden = !(page?.starts?.length > 1);
    if (!crops.length) fill(this.#vacant, this.#emptyState());
    this.#showGiven();
  }

  #showGiven() {
    const count = this.#acceptable().length;
    this.#sheet.mark(this.#given, this.#failures);
    this.#confirmButton.disabled = !this.#sheet.tiles.length;
    this.#confirmButton.firstChild.textContent = count ? `Confirm ${count} suggested` : "Next page";
    this.#undoing.update();
  }

  #showCursor() {
    const tile = this.#selection.latest;
    this.#stage.show(tile ? [tile.crop.fruit] : []);
    this.#hint.hidden = Boolean(tile);
  }

  #emptyState() {
    const { page, trouble, setAside } = this.#pages;
    const restart = (label) => button(label, () => this.#load(), "primary");
    if (trouble || !page) return awaited(trouble);
    if (page.starts?.length > 1) return emptyState("No more pages", "", restart("Start again"));
    if (page.filters) {
      const advice = "Loosen the filters. The one on confidence needs a model to have learnt.";
      return emptyState("No answers match", advice);
    }
    if (setAside.length) {
      const title = `Only the ${setAside.length} you left for later remain`;
      return emptyState(title, "", restart("Show them"));
    }
    return emptyState(
      "No fruit is waiting for this question",
      "It has all been answered, or is with other people. Check the answers, or box more fruit.",
      button("Box fruit", () => goTo("editor")),
    );
  }
}

/** With `again`, the person is putting right an answer that they have just given. */
const changeFor = ({ fruit, suggestion, answer: stored }, attribute, answer, again = false) =>
  answerChange(fruit, attribute, answer, {
    suggested: suggestion?.level,
    seen: fruit.grades[attribute]?.seen,
    amends: again && stored === null,
  });

const touchedBy = ({ before, after }) =>
  Object.keys(after).filter((id) => after[id] !== before[id]);

const newlyAnswered = ({ page, before, after }) =>
  page.filters ? 0 : Object.keys(after).length - Object.keys(before).length;
