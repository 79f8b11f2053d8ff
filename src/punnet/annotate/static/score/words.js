// Decisions, reasons and groups, as the Score tab puts them.

const REASONS = {
  unfamiliar: "Unfamiliar photo",
  occluded: "Hidden",
  overlapping: "Overlapping",
  "too-small": "Too small",
  "low-confidence": "May not be a fruit",
  "not-ripe": "Not ripe",
  "occlusion-unknown": "Not known how hidden",
  "ripeness-unknown": "Ripeness unknown",
  "surroundings-unknown": "Size and neighbours unknown",
  "called-skip": "A person found it not reachable",
  disputed: "People disagree",
  withheld: "Waits for a blind answer",
  "not-a-fruit": "Not a fruit",
};

export const reasonName = (reason) => REASONS[reason] ?? reason;

// A withheld fruit is not drawn as skipped, which would itself be a hint.
export const decisionOf = ({ decision, reasons }) =>
  reasons.includes("withheld") ? "withheld" : decision;

export const folderName = (folder) => folder || "(top folder)";

export const dayName = (day) => day || "(no date)";
