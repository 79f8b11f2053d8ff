// Decisions, reasons and groups, as the Score tab puts them.

const REASONS = {
  occluded: "Occluded",
  overlapping: "Overlapping",
  "too-small": "Too small",
  "low-confidence": "Faint detection",
  "not-ripe": "Not ripe",
  "occlusion-unknown": "Occlusion unknown",
  "ripeness-unknown": "Ripeness unknown",
  "called-skip": "A person called it unsafe",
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
