// One fruit at a time: one key answers, saves and moves on.

import {
  addExamples,
  answerButtons,
  answerChange,
  answerKeys,
  answersTo,
  percent,
} from "../answers.js";
import { session } from "../api.js";
import { Bench, undoControls } from "../bench.js";
import { button, emptyState, fill, h } from "../dom.js";
import { History } from "../history.js";
import { keyButton } from "../keys.js";
import { levelName, levelsOf, titleOf } from "../levels.js";
import { QuestionPicker } from "../question-picker.js";
import { goTo, setAddress } from "../shell.js";
import { SuggestionNotice } from "../suggestion-notice.js";
import { WorkQueue } from "../work-queue.js";

const [MIN_DEPTH, MAX_DEPTH] = [12, 64];

export const create = (root) => new GradeScreen(root);

class GradeScreen {
  #history = new History("grade", (outcome, memo) => this.#told(outcome, memo));
  #picker = new QuestionPicker("grade", (attribute) => this.#ask(attribute));
  #queue = new WorkQueue("grade/take", () => this.#depth());
  #accept = { keys: ["space"], label: "Accept the suggestion", run: () => this.#acceptIt() };
  #acceptButton = keyButton(this.#accept, "primary grade-accept");
  #question = h("div", { class: "grade-question" });
  #last = h("p", { class: "pn-faint grade-last", role: "status" });
  #notice = new SuggestionNotice(() => this.#picker.attribute);
  #bench;

  constructor(root) {
    this.#bench = new Bench(root, this.#queue, {
      bar: this.#picker.element,
      side: [this.#question, this.#acceptButton, this.#notice.element, this.#last],
      undoing: undoControls(this.#history, () => this.#undo(), () => this.#redo()),
    });
    this.#queue.addEventListener("change", () => this.#render());
    this.#queue.addEventListener("renew", () => this.#recount());
  }

  keys() {
    const answers = answerKeys(answersTo(this.#picker.attribute), (one) => this.#answer(one));
    return [...answers, this.#accept, this.#picker.next, ...this.#bench.keys];
  }

  shown(request) {
    this.#ask(this.#picker.askedBy(request));
  }

  hidden() {
    this.#queue.close();
    this.#notice.stop();
  }

  // Deep enough to outlast a burst of keys or a gap in the network, but leaving others their share.
  #depth() {
    const left = this.#picker.left[this.#picker.attribute] ?? 0;
    return Math.min(MAX_DEPTH, Math.max(MIN_DEPTH, Math.floor(left / 3)));
  }

  #ask(attribute) {
    this.#picker.choose(attribute);
    setAddress({ attribute }, this.#question);
    const buttons = answerButtons(attribute, (answer) => this.#answer(answer));
    const { question } = session.questions[attribute];
    fill(this.#question, h("h2", {}, question || titleOf(attribute)), buttons);
    fill(this.#last);
    addExamples(buttons, attribute);
    this.#notice.start();
    this.#queue.open({ attribute }, this.#recount());
  }

  async #recount() {
    await this.#picker.recount();
    this.#render();
  }

  #answer({ id, name }) {
    const task = this.#bench.inSight();
    if (!task) return;
    const { attribute } = this.#picker;
    const change = answerChange(task.fruit, attribute, id, { suggested: task.suggestion?.level });
    this.#moveOn(task, this.#history.save([change], { attribute, task, name }), name);
  }

  #acceptIt() {
    const level = this.#queue.current?.suggestion?.level;
    const suggested = levelsOf(this.#picker.attribute).find(({ id }) => id === level);
    if (suggested) this.#answer(suggested);
  }

  #moveOn(task, key, name) {
    fill(this.#last, `Last answer: ${name}`);
    this.#picker.answered(1);
    this.#queue.finish(task, key);
  }

  #told({ status, message, overruled }, { attribute, task }) {
    fill(this.#last, status === "saved" ? message : `Not saved. ${message}`);
    if (overruled.length && attribute === this.#picker.attribute) this.#queue.setAside(task);
    this.#recount();
  }

  #undo() {
    const step = this.#history.undo();
    if (!step) return;
    this.#returnTo(step.memo.attribute);
    fill(this.#last, `Undone. You had answered ${step.memo.name}.`);
    this.#picker.answered(-1);
    this.#queue.putBack(step.memo.task);
  }

  #redo() {
    const step = this.#history.redo();
    if (!step) return;
    this.#returnTo(step.memo.attribute);
    this.#moveOn(step.memo.task, step.key, step.memo.name);
  }

  #returnTo(attribute) {
    const other = attribute !== this.#picker.attribute;
    if (other && attribute in session.questions) this.#ask(attribute);
  }

  #render() {
    const { suggestion, why, blind } = this.#queue.current ?? {};
    this.#bench.render(why && h("span", {}, why), () => this.#finished());
    for (const level of this.#question.querySelectorAll(".pn-level")) {
      const suggested = level.dataset.level === suggestion?.level;
      level.ariaPressed = suggested;
      fill(level.querySelector("em"), suggested && `Suggested, ${percent(suggestion.confidence)}`);
    }
    this.#acceptButton.disabled = !suggestion;
    this.#acceptButton.firstChild.textContent = suggestion
      ? `Accept ${levelName(this.#picker.attribute, suggestion.level)}`
      : blind
        ? "Answered blind, with no suggestion"
        : "No suggestion yet";
  }

  #finished() {
    const { left, attribute } = this.#picker;
    const others = Object.keys(left)
      .filter((name) => name !== attribute && left[name])
      .map((name) => button(`Go on to ${titleOf(name).toLowerCase()}`, () => this.#ask(name)));
    if (left[attribute]) {
      const advice = "Whatever they leave comes back here by itself.";
      return emptyState("The rest is with other people", advice, others);
    }
    return emptyState(
      `No fruit is waiting for ${attribute === "call" ? "a harvest call" : `its ${attribute}`}`,
      "Every fruit that has a box gets graded here. Add photos and box their fruit for more.",
      others,
      button("Add photos", () => goTo("photos")),
      button("Box fruit", () => goTo("editor")),
    );
  }
}
