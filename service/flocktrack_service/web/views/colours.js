// The members' colours, which are those of the videos and reports that the command writes.

const MEMBERS = {
  fot: "#2fb8ff",
  haar: "#ff9f1c",
  hog: "#ffe14d",
  hoc: "#ff6fb5",
  dcf: "#22d39a",
  siamese: "#b48cff",
  silhouette: "#ff8a65",
};
const DRAWN = "#ffffff";
const OTHER = "#9aa4b2";
const LOST = "#ff5050";

export function colourOf(estimate) {
  if (!estimate) return OTHER;
  if (estimate.status === "lost") return LOST;
  return estimate.tracker ? (MEMBERS[estimate.tracker] ?? OTHER) : DRAWN;
}

/** An estimate in a few words, so that nothing is said by colour alone. */
export function describe({ status, tracker, confidence }) {
  if (status === "lost") return "lost";
  if (!tracker) return "drawn";
  return `${tracker} ${confidence.toFixed(2)}${status === "uncertain" ? " ?" : ""}`;
}
