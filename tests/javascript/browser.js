// Runs the pages' own modules, unchanged, in tabs that share a storage, a clock and a server.

import { readFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import vm from "node:vm";
import { Server } from "./server.js";

const STATIC = new URL("../../src/punnet/annotate/static/", import.meta.url);
const ENTRY = `
  export { outbox } from "./outbox.js";
  export { History } from "./history.js";
  export { refusals } from "./shared/refusals.js";
  export { Desk } from "./editor/desk.js";
  export { bindingsOf, commandsOf } from "./editor/commands.js";
`;

/**
 * A tab's objects have their own prototypes, so they are compared as plain data.
 *
 * @param {unknown} value
 */
export const plain = (value) => JSON.parse(JSON.stringify(value));

export class Browser {
  server = new Server();
  storageIsFull = false;
  /** @type {Record<string, string>} */
  #stored = {};
  /** @type {Set<EventTarget>} */
  #windows = new Set();
  /** @type {Set<{window: EventTarget, due: number, run: () => void}>} */
  #timers = new Set();
  #now = 0;

  /** Lets time pass. With no `ms`, it only lets the requests that are on their way come back. */
  async wait(ms = 0) {
    const end = this.#now + ms;
    for (;;) {
      await setImmediate();
      const open = [...this.#timers].filter(({ window }) => this.#windows.has(window));
      const [next] = open.sort((a, b) => a.due - b.due);
      if (!next || next.due > Math.max(end, this.#now)) break;
      this.#now = Math.max(this.#now, next.due);
      this.#timers.delete(next);
      next.run();
    }
    this.#now = Math.max(this.#now, end);
  }

  /** Resolves to the exports of `ENTRY`, with `fire(name)` and `close()`. */
  async openTab() {
    const window = new EventTarget();
    this.#windows.add(window);
    const exports = await load(vm.createContext(this.#globals(window)));
    /** @param {string} name */
    const fire = (name) => window.dispatchEvent(new Event(name, { cancelable: true }));
    const close = () => {
      fire("pagehide");
      this.#windows.delete(window);
    };
    await this.wait();
    return { ...exports, fire, close };
  }

  /** @param {EventTarget} window */
  #globals(window) {
    const later = (/** @type {() => void} */ run, ms = 0) => {
      const timer = { window, due: this.#now + ms, run };
      this.#timers.add(timer);
      return timer;
    };
    const element = () => ({
      children: [],
      ...Object.fromEntries(
        ["setAttribute", "addEventListener", "replaceChildren", "append", "remove"].map((name) => [
          name,
          () => {},
        ]),
      ),
    });
    return {
      ...{ AbortSignal, CustomEvent, Event, EventTarget, URLSearchParams, crypto, queueMicrotask },
      addEventListener: window.addEventListener.bind(window),
      document: { ...element(), hidden: false, body: element(), createElement: element },
      localStorage: this.#storage(this.#stored, window),
      sessionStorage: this.#storage({}),
      fetch: this.server.fetch,
      // No two readings are equal, as the editor orders its reads and writes by them.
      performance: { now: () => (this.#now += 0.001) },
      setTimeout: later,
      clearTimeout: (/** @type {any} */ timer) => this.#timers.delete(timer),
      setInterval: () => {},
      requestAnimationFrame: later,
      createImageBitmap: async () => ({ close() {} }),
      devicePixelRatio: 1,
      navigator: {},
    };
  }

  /**
   * @param {Record<string, string>} items
   * @param {EventTarget} [owner] The other windows hear of what this one writes.
   */
  #storage(items, owner) {
    const announce = (/** @type {string} */ key) => {
      for (const window of owner ? this.#windows : []) {
        if (window !== owner) window.dispatchEvent(Object.assign(new Event("storage"), { key }));
      }
    };
    /** @type {Record<string | symbol, (key: string, value: string) => unknown>} */
    const methods = {
      getItem: (key) => items[key] ?? null,
      setItem: (key, value) => {
        if (this.storageIsFull) throw new Error("QuotaExceededError");
        items[key] = value;
        announce(key);
      },
      removeItem: (key) => delete items[key] && announce(key),
    };
    return new Proxy(items, { get: (_, name) => methods[name] });
  }
}

/**
 * @param {vm.Context} context
 * @returns {Promise<any>}
 */
async function load(context) {
  const entry = new vm.SourceTextModule(ENTRY, { context, identifier: STATIC.href });
  const modules = new Map();
  await entry.link((name, importer) => {
    const url = new URL(name, importer.identifier);
    if (!modules.has(url.href)) {
      const options = { context, identifier: url.href };
      modules.set(url.href, new vm.SourceTextModule(readFileSync(url, "utf8"), options));
    }
    return modules.get(url.href);
  });
  await entry.evaluate();
  return { ...entry.namespace };
}
