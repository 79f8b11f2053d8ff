// Everything the editor can do: key bindings, which the buttons and the help are also made from.
// One with `can` does nothing, and its button is off, while that is false.

import { may, session } from "../api.js";
import { REDO_KEYS, UNDO_KEYS } from "../keys.js";
import { ABSTENTION, levelsOf } from "../levels.js";
import { clamp } from "./boxes.js";

const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const PAN_PIXELS = 90;
const ZOOM_STEP = 1.4;
export const LIGHT = { min: 0.4, max: 3, step: 0.1 };
export const BRUSH = { min: 4, max: 100, step: 4 };

function command(keys, label, act, can = () => true, repeat = false) {
  return { keys, label, can, repeat, run: (event) => can() && act(event) };
}

const repeating = (keys, label, act, can) => command(keys, label, act, can, true);

/** For a command that stores something about the photo on the screen. */
const storing = (desk, act) => (event) => desk.inSight() && act(event);

/** For a command that would drop the outline being made. */
const leaving = (desk, act) => () => desk.onceOutlineIsSettled(act);

function arrows(modifier, label, act, can) {
  const keys = Object.keys(ARROWS).map((key) => modifier + key);
  return repeating(keys, label, (event) => act(ARROWS[event.key.toLowerCase()]), can);
}

export function commandsOf(desk) {
  return {
    ...photoCommands(desk),
    ...fruitCommands(desk),
    ...maskCommands(desk),
    ...viewCommands(desk),
  };
}

/** The keys that are in force now. */
export function bindingsOf(desk, commands) {
  if (!desk.photo) return [];
  return questionOf(desk)?.choices ?? [...gradeCommands(desk), ...Object.values(commands)];
}

function photoCommands(desk) {
  const { history } = desk.ledger;
  const boxless = () => !desk.photo.confirmed.length && !desk.sam.unaccepted;
  return {
    complete: command(["enter"], "Mark complete", () => desk.complete()),
    empty: command(["shift+e"], "Mark empty", () => desk.completeWith("rejected"), boxless),
    reopen: command(
      ["o"],
      "Reopen",
      storing(desk, () => desk.reopen()),
      () => desk.photo.complete,
    ),
    skip: command(["n"], "Skip", leaving(desk, () => desk.skip())),
    previous: command([",", "pageup"], "Previous photo", leaving(desk, () => desk.previous())),
    next: command([".", "pagedown"], "Next photo", leaving(desk, () => desk.next())),
    conflict: command(
      ["j"],
      "Show the conflict",
      leaving(desk, () => desk.showConflict()),
      () => desk.conflict,
    ),
    undo: command(
      UNDO_KEYS,
      "Undo",
      () => desk.undo(),
      () => history.canUndo || desk.sam.draft,
    ),
    redo: command(
      REDO_KEYS,
      "Redo",
      () => desk.redo(),
      () => history.canRedo && !desk.sam.draft,
    ),
  };
}

const tool = (desk, name, key, label) => command([key], label, () => desk.set({ tool: name }));

function fruitCommands(desk) {
  const { fruit } = desk;
  const selected = () => desk.selected;
  const undecided = () => desk.photo.undecided.length;
  const any = () => desk.photo.fruit.length;
  const questions = Object.keys(session.questions);
  const following = () => questions[(questions.indexOf(desk.attribute) + 1) % questions.length];
  const cancel = () => {
    if (desk.sam.draft) desk.sam.discard();
    else desk.select(undefined);
  };
  const twice = (by) => by.map((step) => step * 2);
  const nudge = (resize) => storing(desk, (by) => fruit.nudge(twice(by), resize));
  return {
    box: tool(desk, "box", "b", "Draw, move and resize boxes"),
    accept: command(
      ["space", "a"],
      "Accept what is suggested",
      storing(desk, () => fruit.accept()),
      () => fruit.acceptable || fruit.anySuggested,
    ),
    reject: command(["x"], "Not a fruit", storing(desk, () => fruit.reject()), selected),
    remove: command(
      ["delete", "backspace"],
      "Delete the box",
      storing(desk, () => fruit.remove()),
      selected,
    ),
    acceptAll: command(
      ["shift+a"],
      "Accept all suggested boxes",
      () => desk.allInSight() && fruit.decideAll("confirmed"),
      undecided,
    ),
    rejectAll: command(
      ["shift+x"],
      "Reject all suggested boxes",
      () => desk.allInSight() && fruit.decideAll("rejected"),
      undecided,
    ),
    previousFruit: repeating(["d"], "Previous fruit", () => fruit.step(true), any),
    nextFruit: repeating(["f"], "Next fruit", () => fruit.step(false), any),
    cancel: command(["escape"], "Deselect, or discard the outline", cancel),
    move: arrows("shift+", "Move the box", nudge(false), selected),
    resize: arrows("mod+", "Resize the box", nudge(true), selected),
    question: command(["q"], "Next question", () => desk.set({ attribute: following() })),
    acceptGrades: command(
      ["shift+g"],
      "Accept all suggested grades",
      storing(desk, () => fruit.acceptGrades()),
      () => fruit.hinted.length,
    ),
  };
}

/** One per level of the open question, each with its `level`. */
export function gradeCommands(desk) {
  const levels = [...levelsOf(desk.attribute), ABSTENTION];
  return levels.map((level) => ({
    ...command([level.key], level.name, storing(desk, () => desk.fruit.grade(level.id))),
    level,
  }));
}

function adjuster(desk, field, { min, max, step }, keys, label) {
  const act = (event) => {
    const up = keys[1] === (event.shiftKey ? "shift+" : "") + event.key.toLowerCase();
    const value = clamp(desk[field] + (up ? step : -step), min, max);
    desk.set({ [field]: Math.round(value * 10) / 10 });
  };
  return repeating(keys, label, act);
}

function maskCommands(desk) {
  const { fruit, sam } = desk;
  const masked = () => desk.selected?.mask || desk.selected?.proposal;
  const unmasked = () => desk.photo.confirmed.some(({ mask, proposal }) => !mask && !proposal);
  return {
    sam: tool(desk, "sam", "m", "Outline with SAM"),
    "sam-remove": tool(desk, "sam-remove", "r", "Click what SAM should leave out"),
    brush: tool(desk, "brush", "p", "Brush"),
    eraser: tool(desk, "eraser", "e", "Eraser"),
    brushSize: adjuster(desk, "brush", BRUSH, ["[", "]"], "Smaller or larger brush"),
    removeMask: command(["k"], "Remove the mask", storing(desk, () => fruit.removeMask()), masked),
    maskPhoto: command(
      ["shift+m"],
      "Mask every box of the photo",
      () => sam.maskPhoto(),
      () => unmasked() && !sam.masking,
    ),
    acceptMasks: command(
      ["shift+k"],
      "Accept all suggested masks",
      storing(desk, () => fruit.acceptMasks()),
      () => fruit.proposed.length,
    ),
    maskProject: command(
      ["shift+p"],
      "Mask every box of the project (reviewers)",
      () => desk.set({ asking: "project" }),
      () => may("reviewer"),
    ),
  };
}

function viewCommands(desk) {
  const { view } = desk;
  return {
    pan: tool(desk, "pan", "v", "Pan by dragging"),
    arrows: arrows("", "Pan", (by) => view.pan(by.map((step) => -step * PAN_PIXELS))),
    zoomIn: repeating(["+", "="], "Zoom in", () => view.zoom(ZOOM_STEP)),
    zoomOut: repeating(["-"], "Zoom out", () => view.zoom(1 / ZOOM_STEP)),
    fit: command(["w"], "Show the whole photo", () => view.fit()),
    closeUp: command(
      ["shift+w"],
      "Close up on the fruit",
      () => view.frame(desk.selected.xyxy),
      () => desk.selected,
    ),
    brightness: adjuster(desk, "brightness", LIGHT, ["shift+l", "l"], "Darker or brighter"),
    contrast: adjuster(desk, "contrast", LIGHT, ["shift+u", "u"], "Less or more contrast"),
    resetLight: command(["i"], "Reset brightness and contrast", () =>
      desk.set({ brightness: 1, contrast: 1 }),
    ),
    hide: command(["t"], "Hide or show boxes", () => desk.set({ marksHidden: !desk.marksHidden })),
  };
}

/** The question that stands in the way, if any: `{text, choices}`. Only its keys work then. */
export function questionOf(desk) {
  const { photo, conflict, asking } = desk;
  const back = command(["escape"], "Go back", () => desk.set({ asking: null }));
  if (desk.conflictSides) {
    const { state } = desk.conflictSides.theirs;
    const part = conflict.aspect === "mask" ? "mask" : "box";
    const gone = { deleted: "deleted this box", rejected: "said this is not a fruit" }[state];
    const what = gone ?? `changed this ${part}`;
    const [text, mine, theirs] = conflict.elsewhere
      ? [`You ${what} in another tab or screen.`, "Keep this one", "Keep the saved one"]
      : [`${conflict.author} ${what} before your edit was saved.`, "Keep mine", "Keep theirs"];
    return {
      text,
      choices: [
        command(["shift+b"], mine, () => desk.choose(true)),
        command(["shift+n"], theirs, () => desk.choose(false)),
      ],
    };
  }
  if (asking === "outline") {
    return {
      text: "The outline is not accepted yet.",
      choices: [
        command(["space"], "Accept it and go on", () => desk.settleOutline(true)),
        command(["shift+d"], "Discard it and go on", () => desk.settleOutline(false)),
        back,
      ],
    };
  }
  if (asking === "undecided") {
    const count = photo.undecided.length;
    return {
      text: `${count} suggested ${count === 1 ? "box is" : "boxes are"} undecided.`,
      choices: [
        command(["shift+a"], "Accept all and complete", () => desk.completeWith("confirmed")),
        command(["shift+x"], "Reject all and complete", () => desk.completeWith("rejected")),
        back,
      ],
    };
  }
  if (asking === "empty") {
    const empty = command(["shift+e"], "Mark empty", () => desk.completeWith("rejected"));
    return { text: "This photo has no boxes. Is there no fruit in it?", choices: [empty, back] };
  }
  if (asking === "project") {
    const start = () => {
      back.run();
      desk.sam.maskProject();
    };
    return {
      text: "Suggest a mask for every box of the project that has none?",
      choices: [command(["enter"], "Start the job", start), back],
    };
  }
  return null;
}
