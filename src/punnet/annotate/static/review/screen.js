// The review queue: a fruit, the evidence, and one key to rule.

import {
  NOT_A_FRUIT,
  answerButtons,
  answerChange,
  answerKeys,
  answersTo,
  levelButton,
  stateChange,
} from "../answers.js";
import { get, may, session } from "../api.js";
import { Bench, undoControls } from "../bench.js";
import { button, emptyState, fill, h } from "../dom.js";
import { History } from "../history.js";
import { keyButton } from "../keys.js";
import { levelsOf, titleOf } from "../levels.js";
import { outbox } from "../outbox.js";
import { goTo } from "../shell.js";
import { WorkQueue } from "../work-queue.js";
import { evidenceFor } from "./evidence.js";
import {
  DETECTOR,
  OCCLUSION,
  againstGate,
  explain,
  inSightOf,
  subjectOf,
  subjectsOf,
} from "./steps.js";

const DEPTH = 8;
const A_FRUIT = { id: ":confirmed", name: "It is a fruit", key: "f" };
const DETECTIONS = [A_FRUIT, NOT_A_FRUIT];

export function create(root) {
  if (may("reviewer")) return new ReviewScreen(root);
  const advice =
    "Reviewers settle the fruit that people or models disagree on. " +
    "Your account is an annotator's; an admin can give it the reviewer role.";
  const grade = button("Go to Grade", () => goTo("grade"), "primary");
  fill(root, emptyState("Review needs the reviewer role", advice, grade));
  return { keys: () => [] };
}

class ReviewScreen {
  #history = new History("review");
  #queue = new WorkQueue("review/take", () => DEPTH);
  #count = h("b", { class: "review-count" });
  #last = h("span", { class: "pn-faint", role: "status" });
  #reasons = h("ul", { class: "review-reasons" });
  #evidence = h("div", { class: "review-evidence" });
  #question = h("div", { class: "pn-panel review-question" });
  #note = h("input", {
    type: "text",
    maxlength: 2000,
    placeholder: "Note for this ruling, if any (N)",
    "aria-label": "Note",
    onkeydown: ({ key }) => ["Enter", "Escape"].includes(key) && this.#note.blur(),
  });
  #open = 0;
  #rendered;
  #bench;

  constructor(root) {
    this.#bench = new Bench(root, this.#queue, {
      bar: h("div", { class: "pn-strip" }, this.#count, this.#last),
      side: [this.#reasons, this.#evidence, this.#note],
      below: this.#question,
      undoing: undoControls(this.#history, () => this.#undo(), () => this.#redo()),
    });
    this.#queue.addEventListener("change", () => this.#render());
    this.#queue.addEventListener("renew", () => this.#recount());
  }

  keys() {
    const item = this.#queue.current;
    const subject = item && subjectOf(item);
    const answers = !item ? [] : subject === DETECTOR ? DETECTIONS : answersTo(subject);
    return [
      ...answerKeys(answers, (answer) => this.#rule(subject, answer)),
      ...(item && againstGate(item) ? this.#regradeKeys() : []),
      { keys: ["n"], label: "Write a note", run: () => this.#note.focus() },
      ...this.#bench.keys,
    ];
  }

  shown() {
    this.#queue.open({});
    this.#recount();
  }

  hidden() {
    this.#queue.close();
  }

  #regradeKeys() {
    return answerKeys(levelsOf(OCCLUSION), (level) => this.#rule(OCCLUSION, level));
  }

  async #recount() {
    await outbox.settled();
    this.#open = await get("review/count").catch(() => this.#open);
    this.#render();
  }

  #rule(subject, answer) {
    const item = this.#bench.inSight();
    if (!item) return;
    const change =
      answer === A_FRUIT
        ? stateChange(item.fruit, "confirmed")
        : answerChange(item.fruit, subject, answer.id, inSightOf(item, subject));
    const step = (item.step ?? 0) + 1;
    const closes = answer === NOT_A_FRUIT || step === subjectsOf(item).length;
    const note = this.#note.value.trim();
    const memo = { item, next: closes ? null : step, name: answer.name, note };
    this.#moveOn(memo, this.#history.save([change], memo, { ruling: true, note }));
  }

  #moveOn({ item, next, name }, key) {
    fill(this.#last, `Last ruling: ${name}`);
    if (next !== null) return this.#queue.putBack({ ...item, step: next });
    this.#open -= 1;
    this.#queue.finish(item, key);
  }

  #undo() {
    const { memo } = this.#history.undo() ?? {};
    if (!memo) return;
    fill(this.#last, `Undone. You had ruled ${memo.name}.`);
    if (memo.next === null) this.#open += 1;
    this.#queue.putBack(memo.item);
    this.#note.value = memo.note;
  }

  #redo() {
    const step = this.#history.redo();
    if (step) this.#moveOn(step.memo, step.key);
  }

  #render() {
    const item = this.#queue.current;
    const subjects = item ? subjectsOf(item) : [];
    const step = `Question ${(item?.step ?? 0) + 1} of ${subjects.length}`;
    this.#bench.render(subjects.length > 1 && h("span", {}, step), () => this.#finished());
    fill(this.#count, `${Math.max(this.#open, this.#queue.items.length).toLocaleString()} open`);
    if (item === this.#rendered) return;
    this.#rendered = item;
    this.#note.value = "";
    if (!item) return;
    const subject = subjectOf(item);
    const reason = (cause) =>
      h("li", { class: cause.subject === subject && "asked" }, explain(cause, item));
    fill(this.#reasons, item.causes.map(reason));
    fill(this.#evidence, evidenceFor(item));
    fill(this.#question, this.#questionFor(item, subject));
  }

  #questionFor(item, subject) {
    const give = (answer) => this.#rule(subject, answer);
    if (subject === DETECTOR) {
      const buttons = DETECTIONS.map((answer) => levelButton(answer, give));
      return [h("h2", {}, "Is this a fruit?"), h("div", { class: "pn-answers" }, buttons)];
    }
    const buttons = answerButtons(subject, give);
    if (againstGate(item)) {
      const regrade = this.#regradeKeys().map((key) => keyButton(key));
      buttons.lastChild.append(h("span", {}, "or fix its occlusion:"), ...regrade);
    }
    return [h("h2", {}, session.questions[subject].question || titleOf(subject)), buttons];
  }

  #finished() {
    if (this.#open > 0) {
      return emptyState("The rest is with other reviewers", "Whatever they leave comes back here.");
    }
    return emptyState(
      "Nothing to review",
      "Fruit come here when answers differ, when a harvest call goes against the gate, " +
        "or when a model is unsure of a newly scored photo.",
      button("Grade fruit", () => goTo("grade")),
      button("Train and score", () => goTo("models")),
    );
  }
}
