// Numbers, written as the text reports write them.

/** @param {number} microseconds */
export function formatTime(microseconds) {
  if (microseconds < 0.005) return "0 s";
  const [unit, value] =
    microseconds < 999.5
      ? ["µs", microseconds]
      : microseconds < 999500
        ? ["ms", microseconds / 1e3]
        : ["s", microseconds / 1e6];
  return `${value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${unit}`;
}

/** @param {number} part @param {number} whole */
export function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  return `${(percent < 100 - 1e-9 ? Math.min(percent, 99.9) : percent).toFixed(1)}%`;
}

/** A moment, with the decimals that tell it from one `stepUs` later.
 * @param {number} microseconds @param {number} stepUs */
export function formatMoment(microseconds, stepUs) {
  const decimals = clamp(Math.ceil(6 - Math.log10(stepUs) - 1e-9), 0, 6);
  return `${(microseconds / 1e6).toFixed(decimals)} s`;
}

/** @param {number} count @param {string} noun */
export function formatCount(count, noun) {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}
