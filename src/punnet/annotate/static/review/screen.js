// The review queue: a fruit, the evidence, and one key to rule.

import { answerKeys, levelButton } from "../answers.js";
import { get, may } from "../api.js";
import { Bench, openInEditor, undoControls } from "../bench.js";
import { button, emptyState, fill, h } from "../dom.js";
import { History } from "../history.js";
import { keyButton } from "../keys.js";
import { outbox } from "../outbox.js";
import { goTo } from "../shell.js";
import { WorkQueue } from "../work-queue.js";
import { Aids } from "./aids.js";
import { evidenceFor } from "./evidence.js";
import { questionFor } from "./rulings.js";
import { SuspectSearch } from "./search.js";
import { explain, explainBlind, isBlind, marksOf, subjectOf, subjectsOf } from "./steps.js";

const DEPTH = 8;
const FINDINGS = {
  grade: "the grade was wrong",
  call: "the call was wrong",
  box: "the box was wrong",
  rule: "the rule is wrong here",
};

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
  #aids = new Aids(() => this.#showEvidence());
  #search = new SuspectSearch(() => (this.#queue.current ? this.#recount() : this.#reload()));
  #open = 0;
  #rendered;
  #bench;

  constructor(root) {
    const bar = [this.#count, this.#last, this.#search.element];
    this.#bench = new Bench(root, this.#queue, {
      bar: h("div", { class: "pn-strip review-bar" }, bar),
      side: [this.#reasons, this.#evidence, this.#aids.element],
      below: this.#question,
      mayEdit: (item) => !isBlind(item),
      undoing: undoControls(this.#history, () => this.#undo(), () => this.#redo()),
    });
    this.#queue.addEventListener("change", () => this.#render());
    this.#queue.addEventListener("renew", () => this.#recount());
  }

  keys() {
    const item = this.#queue.current;
    const { main = [], other = [] } = item ? questionFor(item) : {};
    return [
      ...answerKeys([...main, ...other], (answer) => this.#rule(answer)),
      { keys: ["n"], label: "Write a note", run: () => this.#note.focus() },
      ...this.#bench.keys,
    ];
  }

  shown() {
    this.#reload();
    this.#search.shown();
  }

  hidden() {
    this.#queue.close();
    this.#search.hidden();
  }

  #reload() {
    this.#queue.open({});
    this.#recount();
  }

  async #recount() {
    await outbox.settled();
    this.#open = await get("review/count").catch(() => this.#open);
    this.#render();
  }

  #rule({ name, changes, finding, then }) {
    const item = this.#bench.inSight();
    if (!item) return;
    const { fruit } = item;
    const note = this.#note.value.trim();
    // A blind answer is one more opinion. As a ruling it would outrank answers that it never saw.
    const extra = isBlind(item) && then !== "close" ? { note } : { ruling: true, finding, note };
    if (then === "plan") return goTo("thin", { photo: fruit.photo, fruit: fruit.id });
    if (then === "edit") {
      if (changes) outbox.save(changes, extra);
      return openInEditor(fruit);
    }
    const step = (item.step ?? 0) + 1;
    const closes = then === "close" || step === subjectsOf(item).length;
    const said = extra.finding ? `${name} (${FINDINGS[finding]})` : name;
    const memo = { item, next: closes ? null : step, name: said, note };
    this.#moveOn(memo, this.#history.save(changes, memo, extra));
  }

  #moveOn({ item, next, name }, key) {
    fill(this.#last, `Last answer: ${name}`);
    if (next !== null) return this.#queue.putBack({ ...item, step: next });
    this.#open -= 1;
    this.#queue.finish(item, key);
  }

  #undo() {
    const { memo } = this.#history.undo() ?? {};
    if (!memo) return;
    fill(this.#last, `Undone. You had answered ${memo.name}.`);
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
    for (const one of this.#queue.items) one.fruit.marks ??= marksOf(one);
    this.#bench.render(subjects.length > 1 && h("span", {}, step), () => this.#finished());
    fill(this.#count, `${Math.max(this.#open, this.#queue.items.length).toLocaleString()} open`);
    if (item === this.#rendered) return;
    this.#rendered = item;
    this.#note.value = "";
    this.#aids.show(item);
    if (!item) return;
    fill(this.#reasons, this.#reasonsFor(item));
    this.#showEvidence();
    fill(this.#question, this.#questionFor(item));
  }

  #showEvidence() {
    fill(this.#evidence, evidenceFor(this.#rendered));
  }

  #reasonsFor(item) {
    const line = (asked, ...text) => h("li", { class: asked && "asked" }, text);
    if (isBlind(item)) return explainBlind(item).map((text, place) => line(!place, text));
    return item.causes.map((cause) =>
      line(cause.subject === subjectOf(item), explain(cause, item)),
    );
  }

  #questionFor(item) {
    const { title, main, other } = questionFor(item);
    const give = (answer) => this.#rule(answer);
    const strip = answerKeys(other, give).map((key) => keyButton(key));
    const buttons = main.map((answer) => levelButton(answer, give));
    const answers = [buttons, h("div", { class: "pn-strip" }, strip, this.#note)];
    return [h("h2", {}, title), h("div", { class: "pn-answers" }, answers)];
  }

  #finished() {
    if (this.#open > 0) {
      return emptyState("The rest is with other reviewers", "Whatever they leave comes back here.");
    }
    return emptyState(
      "Nothing to review",
      "Fruit come here when answers differ or a harvest call goes against the gate. Scoring adds " +
        "uncertain fruit, unfamiliar photos and random audits, and Find suspect labels checks " +
        "what is already labelled.",
      button("Grade fruit", () => goTo("grade")),
      button("Score photos", () => goTo("score")),
    );
  }
}
