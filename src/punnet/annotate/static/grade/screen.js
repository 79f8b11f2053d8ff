import { h } from "../dom.js";

export function create(root) {
  root.append(h("p", {}, root.id));
  return { keys: () => [] };
}
