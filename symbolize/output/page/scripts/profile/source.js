// A function's source, with the time of each line beside it.
import { element, meter, span } from "../common/dom.js";
import { formatShare } from "../common/figures.js";
import { tint } from "./syntax.js";

/** @typedef {{remark: string, lines: Map<number, string>}} SourceFile */

const LINES_AROUND = 3;
/** Lines of a function that lie closer than this are shown with all that is between them. */
const LONGEST_STRETCH = 60;

export class Sources {
  /** @type {Map<string, SourceFile>} */
  #files = new Map();
  #profile;
  #absence;

  /** @param {Payload} payload @param {Profile} profile */
  constructor(payload, profile) {
    this.#profile = profile;
    this.#absence = payload.numbers("page.noSource")[0]
      ? "This page was written with --no-source."
      : "This page has the source of the hot functions only.";
    const [remarks, counts] = [payload.texts("sources.remark"), payload.numbers("sources.lines")];
    const [numbers, texts] = [payload.numbers("lines.number"), payload.texts("lines.text")];
    let next = 0;
    payload.texts("sources.file").forEach((file, row) => {
      const lines = new Map();
      for (const end = next + counts[row]; next < end; next++)
        lines.set(numbers[next], texts[next]);
      this.#files.set(file, { remark: remarks[row], lines });
    });
  }

  /** One listing for each file that the function has lines in.
   * @param {number} fn @param {Times} times */
  annotate(fn, times) {
    const { tree, frames, frameOfNode, definitions } = this.#profile;
    /** By file and line, the key that its times are grouped under.
     * @type {Map<string, Map<number, number>>} */
    const keys = new Map();
    const keyOfFrame = frames.function.map((owner, frame) => {
      if (owner !== fn || !frames.line[frame]) return 0;
      const lines = keys.get(frames.file[frame]) ?? new Map();
      keys.set(frames.file[frame], lines);
      if (!lines.has(frames.line[frame])) lines.set(frames.line[frame], frame);
      return lines.get(frames.line[frame]);
    });
    if (!keys.size)
      return [element("p", { className: "absence" }, "No debug info gives its lines.")];
    const byKey = tree.group(times, keyOfFrame.length, (node) => keyOfFrame[frameOfNode[node]]);
    const own = keys.get(definitions.file[fn]);
    if (definitions.line[fn] && !own?.has(definitions.line[fn])) own?.set(definitions.line[fn], 0);
    return [...keys].flatMap(([file, lines]) => this.#list(file, lines, byKey, times.total[0]));
  }

  /** @param {string} file @param {Map<number, number>} keys by line
   * @param {Times} byKey @param {number} whole */
  #list(file, keys, { self, total }, whole) {
    const source = this.#files.get(file);
    const marked = [...keys.keys()].sort((left, right) => left - right);
    const lines = source?.lines ?? new Map();
    const remark = source?.remark || (marked.some((line) => lines.has(line)) ? "" : this.#absence);
    const hottest = [...keys.values()].reduce((most, key) => Math.max(most, total[key]), 0);
    const share = (/** @type {number} */ time) => (time ? formatShare(time, whole) : "");
    const rows = stretch(marked, lines).map((line, place, shown) => {
      const key = keys.get(line) ?? 0;
      const row = element(
        "div",
        { className: "line" },
        meter(total[key] / hottest || 0, share(total[key])),
        span("number", share(self[key])),
        span("number faint", String(line)),
        element("code", {}, ...tint(lines.get(line) ?? "")),
      );
      row.classList.toggle("hottest", hottest > 0 && total[key] === hottest);
      row.classList.toggle("resumes", place > 0 && shown[place - 1] < line - 1);
      row.style.setProperty("--heat", String(total[key] / hottest || 0));
      return row;
    });
    const titles = ["Total", "Self", "Line"].map((title) => span("number", title));
    const about = span("path", file, remark && span("remark", remark));
    return [element("div", { className: "line head" }, ...titles, about), ...rows];
  }
}

/** The marked lines, and those near them whose text is known.
 * @param {number[]} marked in order @param {Map<number, string>} known */
function stretch(marked, known) {
  const shown = new Set();
  marked.forEach((mark, place) => {
    const isNear = mark - marked[place - 1] <= LONGEST_STRETCH;
    const first = isNear ? marked[place - 1] : mark - LINES_AROUND;
    for (let line = first; line <= mark + LINES_AROUND; line++)
      if (line === mark || known.has(line)) shown.add(line);
  });
  return [...shown].sort((left, right) => left - right);
}
