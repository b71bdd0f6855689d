// A short list of the largest parts of some time.
import { ranked } from "../common/call_tree.js";
import { element, meter, span } from "../common/dom.js";
import { formatShare, formatTime } from "../common/figures.js";

const RANKED_ROWS = 200;

/**
 * @param {string} title @param {Float64Array} times by row @param {number} whole
 * @param {(row: number) => Child} labelOf @param {(row: number) => void} [choose]
 */
export function ranking(title, times, whole, labelOf, choose) {
  const rows = ranked(times);
  const entries = rows.slice(0, RANKED_ROWS).map((row) => {
    const properties = { className: "entry", onclick: () => choose?.(row) };
    const share = meter(times[row] / whole, formatShare(times[row], whole));
    const time = span("number", formatTime(times[row]));
    return element(choose ? "button" : "div", properties, share, time, labelOf(row));
  });
  const rest = rows.length - entries.length;
  const remark = (rest > 0 || !rows.length) && span("faint entry", rest ? `${rest} more` : "none");
  const list = element("div", { className: "entries" }, ...entries, remark);
  const heading = element("h3", {}, title);
  return element("section", { className: "ranking", ariaLabel: title }, heading, list);
}
