// Files that a person drops or picks, as `{name, file}` with each name's folders kept.

import { button, h, notify } from "../dom.js";

const isLitter = (name) => name.split("/").some((part) => /^(\.|__MACOSX)/.test(part));

async function walk(entry) {
  const name = entry.fullPath.slice(1);
  if (isLitter(name)) return [];
  if (entry.isFile) return [{ name, file: await new Promise((...ends) => entry.file(...ends)) }];
  const reader = entry.createReader();
  const entries = [];
  // A folder is listed a hundred entries at a time.
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length;) {
    entries.push(...batch);
  }
  return (await Promise.all(entries.map(walk))).flat();
}

function handOver(files, take) {
  if (files.length) take(files);
  else notify("There are no files in that.");
}

/** Lets files and folders be dropped on `element`. */
export function acceptDrops(element, take) {
  element.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    element.classList.add("pn-dropping");
  });
  element.addEventListener("dragleave", () => element.classList.remove("pn-dropping"));
  element.addEventListener("drop", async (event) => {
    event.preventDefault();
    element.classList.remove("pn-dropping");
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    const found = items.map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry ? walk(entry) : { name: file.name, file };
    });
    try {
      handOver((await Promise.all(found)).flat(), take);
    } catch (error) {
      notify(`That can't be read: ${error.message}`, { lasting: true });
    }
  });
}

/** A button that opens the browser's picker. `options` are attributes of the file input. */
export function pickButton(label, take, options, style = "") {
  function onchange() {
    const files = [...input.files].map((file) => ({
      name: file.webkitRelativePath || file.name,
      file,
    }));
    input.value = "";
    handOver(
      files.filter(({ name }) => !isLitter(name)),
      take,
    );
  }
  const input = h("input", { type: "file", hidden: true, onchange, ...options });
  return [button(label, () => input.click(), style), input];
}

export const pickButtons = (take, style) => [
  pickButton("Files or zip…", take, { multiple: true }, style),
  pickButton("Folder…", take, { webkitdirectory: true }),
];
