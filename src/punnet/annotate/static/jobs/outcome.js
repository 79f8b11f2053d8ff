// What a job found or made, and the question that an import may ask.

import { session } from "../api.js";
import { h } from "../dom.js";
import { levelName, levelsOf, titleOf } from "../levels.js";
import { action, choice, section, table } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";
import { goTo } from "../shell.js";

const gradeText = ([attribute, level]) =>
  `${titleOf(attribute)}: ${attribute in session.questions ? levelName(attribute, level) : level}`;

function imported(report) {
  const rows = [
    ["Photos", number(report.photos), number(report.new_photos)],
    report.format !== "photos" && ["Fruit", number(report.fruit), number(report.new_fruit)],
    report.format !== "photos" && ["Grades", "", number(report.new_grades)],
  ];
  const classes = Object.entries(report.classes).map(([name, grades]) => [
    name,
    number(report.class_counts[name]),
    Object.entries(grades).map(gradeText).join(", ") || "No grade",
  ]);
  const ungraded = Object.entries(report.ungraded).filter(([, left]) => left);
  const leaked =
    `${count(report.leaked_photos, "held-out photo")} showed a scene that is also in another ` +
    "split, and no longer count in the figures.";
  return [
    section(
      report.format === "photos"
        ? "Imported photos, with no labels"
        : `Imported ${report.format.toUpperCase()} labels`,
      table(["", "Found", "New"], rows.filter(Boolean)),
      ungraded.map(([name, left]) =>
        h("p", {}, `${number(left)} fruit came with no ${name} grade.`),
      ),
      report.leaked_photos > 0 && h("p", { class: "pn-trouble" }, leaked),
    ),
    classes.length > 0 && section("Classes", table(["Class", "Fruit", "Became"], classes)),
  ];
}

function scored({ photos, fruit, harvest, queued, policy }) {
  return section(
    `Scored ${count(photos, "photo")}`,
    h(
      "p",
      {},
      `${number(fruit)} fruit: ${number(harvest)} to harvest under ${policy}, ` +
        `and ${number(queued)} queued for review.`,
    ),
    queued > 0 &&
      h(
        "div",
        {},
        action("Review them", () => goTo("review")),
      ),
  );
}

function trained({ models }) {
  const row = ({ id, component, why }) => [
    action(`${titleOf(component)} ${id}`, () => goTo("models", { model: id })),
    why,
  ];
  return section("New models", table(null, models.map(row)));
}

const OUTCOMES = {
  import: imported,
  score: scored,
  train: trained,
  adopt: trained,
  export: ({ photos, fruit }) =>
    section(`Exported ${count(photos, "photo")} and ${number(fruit)} fruit`),
  mask: ({ masks }) => section(`Suggested ${count(masks, "outline")}`),
};

function sources(problems) {
  const names = problems.map(({ source }) => h("div", {}, source));
  return names.length > 3
    ? h("details", {}, h("summary", {}, count(names.length, "file")), names)
    : names;
}

export function outcome({ kind, result }) {
  const { problems, problem_count: total } = result;
  const shown = total > problems.length ? `, the first ${problems.length} shown` : "";
  const rows = [...Map.groupBy(problems, ({ cause }) => cause)].map(([cause, alike]) => [
    sources(alike),
    cause,
  ]);
  return [
    OUTCOMES[kind]?.(result),
    total > 0 && section(count(total, "problem") + shown, table(null, rows)),
  ];
}

/** Asks what each class means. `classes` holds the grades that their names already gave. */
export function mappingForm(classes, mapped) {
  const levels = Object.keys(session.questions)
    .filter((attribute) => attribute !== "call")
    .flatMap((attribute) =>
      levelsOf(attribute).map(({ id }) => [`${attribute}:${id}`, gradeText([attribute, id])]),
    );
  const menus = Object.entries(classes).map(([name, grades]) => {
    const menu = choice(`Class ${name}`, [["none", "Fruit with no grade"], ...levels]);
    menu.value = Object.entries(grades)[0]?.join(":") ?? "none";
    return [name, menu];
  });
  const map = () => Object.fromEntries(menus.map(([name, menu]) => [name, menu.value]));
  return section(
    "What does each class mean?",
    h(
      "p",
      {},
      "Some classes match none of this project's levels. Every box is imported as a fruit.",
    ),
    table(null, menus),
    h(
      "div",
      {},
      action("Import with these classes", () => mapped(map()), "primary"),
    ),
  );
}
