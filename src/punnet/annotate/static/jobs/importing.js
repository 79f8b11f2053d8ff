// What an import found or would add, and the choices that it may wait for.

import { session } from "../api.js";
import { h } from "../dom.js";
import { levelName, levelsOf, titleOf } from "../levels.js";
import { action, choice, section, table } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";

const gradeText = ([attribute, level]) =>
  `${titleOf(attribute)}: ${attribute in session.questions ? levelName(attribute, level) : level}`;

function title({ format, rows, dry_run: preview }) {
  const labels = format === "photos" ? "photos, with no labels" : `${format.toUpperCase()} labels`;
  return `${preview ? "Found" : "Imported"} ${rows === null ? labels : "a table of answers"}`;
}

function counts(report) {
  const labelled = report.format !== "photos";
  const answers = [
    ["Rows", report.rows],
    ["Rows matched to a fruit", report.rows - report.left_out],
    ["Answers", report.grades, report.new_grades],
  ];
  const dataset = [
    report.videos > 0 && ["Videos", report.videos],
    ["Photos", report.photos, report.new_photos],
    labelled && ["Fruit", report.fruit, report.new_fruit],
    labelled && ["Grades", report.grades, report.new_grades],
    report.outlines > 0 && ["Outlines", report.outlines],
  ];
  const rows = (report.rows === null ? dataset : answers).filter(Boolean);
  const row = ([name, found, added]) => [name, number(found), added == null ? "" : number(added)];
  return table(["", "Found", "New"], rows.map(row));
}

function remarks({ rows, ungraded, differing, copies, left_out: lost, leaked_photos: leaked }) {
  const notes = [
    ...Object.entries(ungraded).map(
      ([name, left]) => left > 0 && `${number(left)} fruit came with no ${name} grade.`,
    ),
    differing > 0 && `Answers that differ from somebody else's go to review: ${number(differing)}.`,
    copies > 0 && `New photos of a scene that another photo shows too: ${number(copies)}.`,
  ];
  const troubles = [
    lost > 0 && `${count(lost, rows === null ? "labelled object" : "row")} left out; see below.`,
    leaked > 0 &&
      `${count(leaked, "held-out photo")} showed a scene that is also in another split, and no ` +
        "longer count in the figures. See Upkeep.",
  ];
  return [
    notes.filter(Boolean).map((text) => h("p", {}, text)),
    troubles.filter(Boolean).map((text) => h("p", { class: "pn-trouble" }, text)),
  ];
}

/** `choosing` leaves the classes to `classChoices`. */
export function imported(report, choosing) {
  const classes = Object.entries(report.classes).map(([name, grades]) => [
    name,
    number(report.class_counts[name]),
    Object.entries(grades).map(gradeText).join(", ") || "No grade",
  ]);
  const authors = Object.entries(report.authors ?? {}).map(([who, given]) => [who, number(given)]);
  return [
    section(title(report), counts(report), remarks(report)),
    authors.length > 0 && section("Whose grades", table(["Author", "New grades"], authors)),
    !choosing &&
      classes.length > 0 &&
      section("Classes", table(["Class", "Fruit", "Grade"], classes)),
  ];
}

/** Asks what each class means, and calls `proceed` with the answer. `cancel` is optional. */
export function classChoices({ classes, class_counts: found, unclear }, proceed, cancel) {
  const levels = Object.keys(session.questions).flatMap((attribute) =>
    levelsOf(attribute).map(({ id }) => [`${attribute}:${id}`, gradeText([attribute, id])]),
  );
  const menus = Object.entries(classes).map(([name, grades]) => {
    const menu = choice(`Class ${name}`, [["none", "Fruit with no grade"], ...levels]);
    menu.value = Object.entries(grades)[0]?.join(":") ?? "none";
    return [name, menu];
  });
  const map = () => Object.fromEntries(menus.map(([name, menu]) => [name, menu.value]));
  const row = ([name, menu]) => [name, found ? `${number(found[name])} fruit` : "", menu];
  const doubt = "Some classes match none of this project's levels. Every box becomes a fruit.";
  return [
    menus.length > 0 &&
      section(
        "What does each class mean?",
        unclear?.length !== 0 && h("p", {}, doubt),
        table(null, menus.map(row)),
      ),
    h(
      "div",
      { class: "pn-row" },
      action("Import", () => proceed(map()), "primary"),
      cancel && action("Discard", cancel),
      h("span", { class: "pn-faint" }, "Nothing is in the project yet."),
    ),
  ];
}
