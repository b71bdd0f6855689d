// How a profile's flame graphs are coloured and described.
import { ranked, sumOf } from "../common/call_tree.js";
import { swatch } from "../common/dom.js";
import { formatShare, formatTime } from "../common/figures.js";
import { figureList } from "../common/tooltip.js";

/** The style sheet has so many colours for modules, each in so many shades and a dull one. */
const MODULE_COLOURS = 5;
const MODULE_SHADES = 3;

/** @param {number} time @param {number} whole */
export function formatTimeAndShare(time, whole) {
  return `${formatTime(time)} (${formatShare(time, whole)})`;
}

export class FlameStyle {
  #profile;
  #modules;
  #colours;

  /** The modules that fill the most of the picture get a colour each. @param {Profile} profile */
  constructor(profile) {
    const { tree, functions, everything } = (this.#profile = profile);
    const cpu = profile.weigh(everything, "cpu");
    const { total } = cpu.total[0] ? cpu : profile.weigh(everything, "wall");
    const places = new Map(functions.module.map((module, fn) => [module, fn]));
    const placeOfFunction = functions.module.map((module) => (module && places.get(module)) || 0);
    const areas = new Float64Array(functions.count);
    for (let node = 1; node < tree.count; node++)
      areas[placeOfFunction[tree.function[node]]] += total[node] + 1e-9;
    areas[0] = 0;
    const names = ranked(areas).map((fn) => functions.module[fn]);
    this.#modules = names.slice(0, MODULE_COLOURS);
    this.#colours = functions.module.map((module, fn) => {
      const rank = this.#modules.indexOf(module);
      const shade = functions.isUnnamed(fn) ? MODULE_SHADES : fn % MODULE_SHADES;
      return rank < 0 ? "flame-neutral" : `module-${rank}-${shade}`;
    });
    this.legend = this.#modules.map((name, rank) => swatch(`var(--module-${rank}-0)`, name));
    if (names.length > MODULE_COLOURS) this.legend.push(swatch("var(--flame-neutral)", "other"));
  }

  /** @param {FlameTree} flames @param {boolean[] | undefined} matches @param {string} emptyText
   * @returns {FlameContent} */
  content(flames, matches, emptyText) {
    return {
      flames,
      matches,
      emptyText,
      functions: this.#profile.functions,
      colourOf: (box) => this.#colours[box.fn],
      describe: (box) => this.#describe(flames, box),
    };
  }

  /** @param {FlameTree} flames @param {Box} box */
  #describe({ times, inverted, root }, { fn, nodes, weight, parent }) {
    const { functions, frames, frameOfNode } = this.#profile;
    const whole = times.total[0];
    const isInlined = fn > 0 && nodes.every((node) => frames.inlined[frameOfNode[node]]);
    const isSelf = inverted && parent === root && !root.fn;
    /** @type {[string, string][]} */
    const figures = [[isSelf ? "Self" : "Total", formatTimeAndShare(weight, whole)]];
    if (fn && !inverted)
      figures.push(["Self", formatTimeAndShare(sumOf(times.self, nodes), whole)]);
    const where = [isInlined ? "inlined" : "", this.#profile.definition(fn)];
    return [...functions.heading(fn, ...where), figureList(figures)];
  }
}
