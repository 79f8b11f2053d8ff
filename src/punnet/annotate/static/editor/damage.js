// Finds the strip of the stage that must be painted again, so that a key costs the same among
// hundreds of fruit as among a few.

import { hull } from "./boxes.js";
import { boundsOf } from "./masks.js";

// Tags and handles reach this far above and below a box.
const OVERHANG = 22;

/** The top and bottom of all that is painted for a fruit, or for the box being dragged. */
export function rowsOf({ xyxy, mask, proposal }, view) {
  const outline = mask ?? proposal;
  const [, top, , bottom] = view.toStage(outline ? hull([...xyxy, ...boundsOf(outline)]) : xyxy);
  return [top - OVERHANG, bottom + OVERHANG];
}

export class Damage {
  #last = { setting: [] };

  /** `[top, bottom]` of what changed since the last call, or null if nothing did. */
  take(desk, viewMoved) {
    const { photo, view, selected, sketch, sam } = desk;
    const last = this.#last;
    const now = (this.#last = {
      setting: [photo, desk.attribute, desk.tool, desk.marksHidden],
      unbounded: Boolean(sam.draft || sketch?.points || desk.conflictSides),
      sketch,
      fruit: new Set(photo.fruit),
      raised: new Set([selected, sketch].filter(Boolean)),
    });
    const reset = now.setting.some((value, i) => value !== last.setting[i]);
    if (viewMoved || reset || now.unbounded || last.unbounded) return [0, view.size[1]];
    // Fruit are unchanging records, so an edited one is a different object.
    const changed = [...differing(now.fruit, last.fruit), ...differing(now.raised, last.raised)];
    if (sketch !== last.sketch && selected) changed.push(selected);
    const rows = changed.flatMap((one) => rowsOf(one, view));
    return rows.length ? [Math.min(...rows), Math.max(...rows)] : null;
  }
}

const differing = (a, b) => [...a, ...b].filter((one) => a.has(one) !== b.has(one));
