// What an import found, or would add.

import { h } from "../dom.js";
import { meaningText } from "../imports/plan.js";
import { section, table } from "../parts/pieces.js";
import { count, number } from "../parts/words.js";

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

/** A preview leaves its plan to `planForm`. */
export function imported(report) {
  const plan = report.dry_run ? null : report.plan;
  const meaning = (none) => (one) => [one.name, number(one.count), meaningText(one.means, none)];
  const meanings = [
    ...(plan?.classes ?? []).map(meaning()),
    ...(plan?.flags ?? []).filter(({ told }) => told).map(meaning("Nothing")),
  ];
  const open = Object.entries(plan?.open ?? {}).map(([why, photos]) =>
    h("p", {}, `${count(photos, "photo")} left open: ${why}.`),
  );
  const unused = (plan?.files ?? []).filter((one) => !one.read_as).map(({ name }) => name);
  const authors = Object.entries(report.authors ?? {}).map(([who, given]) => [who, number(given)]);
  return [
    section(title(report), counts(report), remarks(report), report.format !== "photos" && open),
    authors.length > 0 && section("Whose grades", table(["Author", "New grades"], authors)),
    meanings.length > 0 && section("Classes", table(["Class", "Shapes", "Meaning"], meanings)),
    unused.length > 0 && section("Unused files", h("p", {}, unused.slice(0, 50).join(", "))),
  ];
}
