// Which crops a key applies to: those selected, or else the one under the pointer or the arrows.

const ARROWS = { arrowleft: "left", arrowright: "right", arrowup: "up", arrowdown: "down" };

export class Selection {
  /** The tile pointed at, if any. */
  cursor;
  #sheet;
  #changed;
  #selected = new Set();
  #anchor;
  #drag;
  #hovering = false;

  constructor(sheet, changed) {
    this.#sheet = sheet;
    this.#changed = changed;
    sheet.element.addEventListener("pointerdown", (event) => this.#press(event));
    sheet.element.addEventListener("pointermove", (event) => this.#move(event));
    sheet.element.addEventListener("pointerleave", (event) => {
      if (this.#hovering && event.pointerType === "mouse") this.#point(undefined);
    });
    addEventListener("pointerup", () => (this.#drag = undefined));
    // The touch turned out to be a scroll.
    addEventListener("pointercancel", () => {
      if (this.#drag) this.#select(this.#drag);
      this.#drag = undefined;
    });
  }

  get targets() {
    return this.#selected.size ? [...this.#selected] : this.cursor ? [this.cursor] : [];
  }

  /** The tile pointed at, or else the last one selected. */
  get latest() {
    return this.cursor ?? this.targets.at(-1);
  }

  get keys() {
    const arrows = Object.entries(ARROWS).map(([key, way]) => ({
      keys: [key, `shift+${key}`],
      label: `Move ${way}; with Shift, select`,
      run: (event) => this.#step(way, event.shiftKey),
      repeat: true,
    }));
    return [
      ...arrows,
      { keys: ["a", "mod+a"], label: "Select the group, or all", run: () => this.#selectGroup() },
      { keys: ["escape"], label: "Select none", run: () => this.clear() },
    ];
  }

  clear() {
    this.#anchor = undefined;
    this.#select([]);
  }

  /** For a new page. */
  reset() {
    this.cursor = this.#drag = undefined;
    this.clear();
  }

  #tileAt({ clientX, clientY }) {
    const element = document.elementFromPoint(clientX, clientY)?.closest(".grid-tile");
    return this.#sheet.tiles.find((tile) => tile.element === element);
  }

  #press(event) {
    const tile = this.#tileAt(event);
    if (event.button) return;
    if (!tile) return this.clear();
    const before = [...this.#selected];
    // A finger points at nothing once it is lifted, or has turned out to be scrolling.
    this.cursor = event.pointerType === "touch" ? undefined : tile;
    this.#hovering = true;
    if (event.shiftKey && this.#anchor) return this.#select([...before, ...this.#range(tile)]);
    this.#anchor = tile;
    this.#drag = before;
    this.#select(before.includes(tile) ? before.filter((one) => one !== tile) : [...before, tile]);
  }

  #move(event) {
    const tile = this.#tileAt(event);
    if (event.pointerType === "touch" && tile === this.#anchor) return;
    if (tile === this.cursor || (!tile && (this.#drag || !this.#hovering))) return;
    this.#hovering = true;
    if (this.#drag) this.#selected = new Set([...this.#drag, ...this.#range(tile)]);
    this.#point(event.pointerType === "touch" ? undefined : tile);
  }

  #step(way, extending) {
    const { tiles } = this.#sheet;
    const from = this.cursor;
    const along = { left: -1, right: 1 }[way];
    const next = from && (along ? tiles[tiles.indexOf(from) + along] : this.#inNextRow(way));
    const tile = next ?? from ?? tiles[0];
    if (!tile) return;
    this.#hovering = false;
    this.#anchor = extending ? (this.#anchor ?? from ?? tile) : undefined;
    this.#selected = new Set(extending ? this.#range(tile) : []);
    tile.element.scrollIntoView({ block: "nearest" });
    this.#point(tile);
  }

  #inNextRow(way) {
    const { top, left } = this.cursor.element.getBoundingClientRect();
    const sign = way === "down" ? 1 : -1;
    return this.#sheet.tiles
      .map((tile) => ({ tile, box: tile.element.getBoundingClientRect() }))
      .map(({ tile, box }) => ({ tile, ahead: sign * (box.top - top), aside: box.left - left }))
      .filter(({ ahead }) => ahead > 1)
      .sort((a, b) => a.ahead - b.ahead || Math.abs(a.aside) - Math.abs(b.aside))[0]?.tile;
  }

  #selectGroup() {
    const { tiles } = this.#sheet;
    const group = this.cursor?.element.parentElement;
    this.#select(group ? tiles.filter(({ element }) => group.contains(element)) : tiles);
  }

  #range(tile) {
    const ends = [this.#anchor ?? tile, tile].map((one) => this.#sheet.tiles.indexOf(one));
    return this.#sheet.tiles.slice(Math.min(...ends), Math.max(...ends) + 1);
  }

  #select(tiles) {
    this.#selected = new Set(tiles);
    this.#point(this.cursor);
  }

  #point(cursor) {
    this.cursor = cursor;
    for (const tile of this.#sheet.tiles) {
      tile.element.ariaSelected = this.#selected.has(tile);
      tile.element.classList.toggle("cursor", tile === cursor);
    }
    this.#changed();
  }
}
