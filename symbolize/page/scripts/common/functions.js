// The names of functions: whole, shortened and searched.
import { element, span } from "./dom.js";
import { formatShare } from "./figures.js";
import { sumOf } from "./call_tree.js";

/** @import { CallTree, Times } from "./call_tree.js" */
/** @import { Payload } from "./payload.js" */

export class Functions {
  /** @param {Payload} payload */
  constructor(payload) {
    this.name = payload.texts("functions.name");
    /** Without template arguments. */
    this.briefName = payload.texts("functions.briefName");
    this.module = payload.texts("functions.module");
    this.count = this.name.length;
    this.name[0] = this.briefName[0] = "all";
  }

  /** Ever shorter names: without the module, or without outer scopes.
   * @param {number} fn */
  shortNames(fn) {
    const brief = this.briefName[fn];
    if (this.isUnnamed(fn)) return [brief, brief.slice(this.module[fn].length)];
    const scopes = brief.split("::");
    return [brief, scopes.slice(-2).join("::"), scopes[scopes.length - 1]];
  }

  /** A name for a table, with the whole of it as a tooltip. @param {number} fn */
  label(fn) {
    return element("span", { className: "name", title: this.name[fn] }, this.briefName[fn]);
  }

  /** @returns {import("./table.js").Column<number>[]} */
  columns() {
    const { name, module } = this;
    return [
      { title: "Function", width: "3fr", text: (fn) => name[fn], cell: (fn) => this.label(fn) },
      {
        title: "Module",
        width: "1fr",
        text: (fn) => module[fn],
        cell: (fn) => span("faint", module[fn]),
      },
    ];
  }

  /** Whether all that is known of it is its module and address. @param {number} fn */
  isUnnamed(fn) {
    return this.name[fn].startsWith(`${this.module[fn]}+0x`);
  }

  /** @param {number} fn @param {...string} details */
  heading(fn, ...details) {
    const where = [...details, this.module[fn]].filter(Boolean).join(" · ");
    return [span("name", this.name[fn]), " ", span("faint where", where), " "];
  }

  /** By function: whether its name holds `text` or, read as a regular expression, matches it.
   * @param {string} text */
  search(text) {
    if (!text.trim()) return undefined;
    const part = text.trim().toLowerCase();
    const pattern = parsePattern(text.trim());
    const fits = (/** @type {string} */ name) =>
      name.toLowerCase().includes(part) || Boolean(pattern?.test(name));
    return this.name.map((name, fn) => fn > 0 && fits(name));
  }
}

/** @param {string} text */
function parsePattern(text) {
  try {
    return new RegExp(text, "i");
  } catch {
    return undefined;
  }
}

/** The share of the time that has a matching function on its stack.
 * @param {CallTree} tree @param {Times} times @param {boolean[]} matches */
export function matchedShare(tree, times, matches) {
  const nodes = tree.outermost(times, (fn) => matches[fn]);
  return formatShare(sumOf(times.total, nodes), times.total[0]);
}
