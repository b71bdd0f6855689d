// Gaps across the timeline where sampling paused. The clock stood still, so all are equally wide.
import { fill, find, span } from "../common/dom.js";
import { formatTime } from "../common/figures.js";

/** Pauses that lie closer than so many pixels share a gap. */
const GAP_SPACING = 8;
const GAP_LABEL_WIDTH = 100;

/** @param {{time: number, duration: number}[]} pauses in order
 * @param {Interval} shown @param {number} width */
export function showPauses(pauses, shown, width) {
  /** @type {{left: number, duration: number}[]} */
  const gaps = [];
  for (const { time, duration } of pauses) {
    if (time < shown.from || time > shown.to) continue;
    const left = (width * (time - shown.from)) / (shown.to - shown.from);
    const last = gaps.at(-1);
    if (last && left - last.left < GAP_SPACING) last.duration += duration;
    else gaps.push({ left, duration });
  }
  const marks = gaps.map(({ left, duration }, place) => {
    const hasRoom = (gaps[place + 1]?.left ?? width) - left >= GAP_LABEL_WIDTH;
    const mark = span("gap", hasRoom && span("", `paused ${formatTime(duration)}`));
    mark.style.left = `${left}px`;
    return mark;
  });
  fill(find("#pauses"), ...marks);
}
