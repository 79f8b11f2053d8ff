// What a policy gains and risks beside the one it is compared with.

import { session } from "../api.js";
import { h } from "../dom.js";
import { svg } from "../jobs/chart.js";
import { table } from "../parts/pieces.js";
import { number } from "../parts/words.js";
import { percent } from "./thresholds.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [52, 330, 10, 176];
const WIDTHS = [0.04, 0.1, 0.2, 0.4, 0.6, 1];
const FEW_FRUIT = 30;

/** The curve is this policy at each sureness. `pick(min_clear)` is called on a click near it. */
export function tradeOff({ policy, baseline, curve }, pick) {
  const widest = Math.max(...[policy, baseline, ...curve].map(({ fpr }) => fpr));
  const width = WIDTHS.find((one) => one >= widest);
  const place = ({ fpr, recall }) => [
    LEFT + (fpr / width) * (RIGHT - LEFT),
    BOTTOM - recall * (BOTTOM - TOP),
  ];
  const text = (x, y, words, anchor, more) =>
    svg("text", { x, y, "text-anchor": anchor, ...more }, words);

  function dot(point) {
    const [cx, cy] = place(point);
    const title = svg("title", {}, `If the model must be ${percent(point.min_clear)} sure`);
    const circle = svg("circle", { class: "stop", cx, cy, r: 2.5 }, title);
    circle.addEventListener("click", () => pick(point.min_clear));
    return circle;
  }

  const [[cx, cy], [x, y]] = [place(policy), place(baseline)];
  const ticks = [0, 0.5, 1].flatMap((part) => {
    const [across, up] = place({ fpr: part * width, recall: part });
    return [
      svg("polyline", { points: [LEFT, up, RIGHT, up] }),
      text(LEFT - 6, up + 4, 100 * part, "end"),
      text(across, BOTTOM + 14, Math.round(100 * part * width), "middle"),
    ];
  });
  const upright = { transform: `rotate(-90 10 ${(TOP + BOTTOM) / 2})` };
  return svg(
    "svg",
    { class: "pn-chart", viewBox: "0 0 350 210", role: "img", "aria-label": "The trade-off" },
    ...ticks,
    text((LEFT + RIGHT) / 2, BOTTOM + 30, "Unsafe fruit reached for, of 100", "middle"),
    text(10, (TOP + BOTTOM) / 2, "Safe fruit, of 100", "middle", upright),
    svg("polyline", { class: "line", points: curve.map(place).join(" ") }),
    ...curve.map(dot),
    svg("rect", { class: "then", x: x - 6, y: y - 6, width: 12, height: 12 }),
    svg("circle", { class: "now", cx, cy, r: 5.5 }),
  );
}

/** `judged` says that val has both safe and unsafe fruit to count. */
export function inWords({ of_100: { unsafe, safe }, counts }, judged) {
  const faint = (text) => h("p", { class: "pn-faint" }, text);
  if (!judged) {
    return faint(
      "To count a policy's mistakes, the models must find both safe and unsafe fruit on " +
        "complete, graded val photos. Those are kept aside from training.",
    );
  }
  const [safeFruit, unsafeFruit] = [counts[0] + counts[1], counts[2] + counts[3]];
  const few = Math.min(safeFruit, unsafeFruit) < FEW_FRUIT;
  return [
    h(
      "p",
      { class: "pn-headline" },
      ["Of 100 unsafe fruit, it would reach for ", h("b", {}, unsafe), ". "],
      ["Of 100 safe fruit, it would reach for ", h("b", {}, safe), "."],
    ),
    faint(
      `Counted on ${number(unsafeFruit)} unsafe and ${number(safeFruit)} safe fruit that were ` +
        "detected on the val photos, which are kept aside from training. " +
        (few ? "That is too few to rely on." : "Only a certificate sets a limit for other photos."),
    ),
  ];
}

export function comparison({ policy, baseline, fruit }, name, where) {
  const rate = (said, part, rest) => [
    h("b", {}, said ?? "–"),
    h("span", { class: "pn-faint" }, ` (${number(part)} of ${number(part + rest)})`),
  ];
  const judged = [
    ["Reaches for, of 100 unsafe", ({ of_100: of, counts: n }) => rate(of.unsafe, n[2], n[3])],
    ["Reaches for, of 100 safe", ({ of_100: of, counts: n }) => rate(of.safe, n[0], n[1])],
    ["Unsafe, of 100 reached for", ({ of_100: of, counts: n }) => rate(of.wrong, n[2], n[0])],
  ];
  const counted = [
    [`Reaches for, of ${number(fruit)} ${where}`, ({ accepted }) => number(accepted)],
    !session.gate.reach_only && ["Of those, ripe to harvest", ({ harvested }) => number(harvested)],
  ].filter(Boolean);
  const rows = [...(policy.counts.some(Boolean) ? judged : []), ...counted];
  return table(
    ["", "● This policy", `□ ${name}`],
    rows.map(([title, say]) => [title, say(policy), say(baseline)]),
  );
}
