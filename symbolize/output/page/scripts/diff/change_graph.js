// The differential flame graph. A frame's colour is the change of its total.
import { CallTree } from "../common/call_tree.js";
import { formatTime } from "../common/figures.js";
import { figureList } from "../common/tooltip.js";
import { formatChange, formatGrowth, readChanges, toneOf } from "./changes.js";

export class ChangeTree {
  #functions;
  #rowOfNode;
  #inlined;
  #selfOf;
  #totalOf;

  /** @param {Payload} payload @param {Functions} functions */
  constructor(payload, functions) {
    const tree = new CallTree(
      payload.indexes("nodes.parentDistance"),
      payload.indexes("nodes.function"),
    );
    const [old, next] = ["old", "new"].map((side) =>
      tree.byNode(payload.numbers(`nodeSelf.${side}`)),
    );
    this.tree = tree;
    /** What the widths can stand for. With "both", what is gone or new can still be seen.
     * @type {Record<string, Times>} */
    this.times = {
      both: tree.addUp(old.map((time, node) => Math.max(time, next[node]))),
      old: tree.addUp(old),
      new: tree.addUp(next),
    };
    this.#functions = functions;
    this.#rowOfNode = tree.byNode(tree.nodeOfRow.map((_, row) => row));
    this.#inlined = payload.indexes("nodes.inlined");
    this.#selfOf = readChanges(payload, "nodeSelf");
    this.#totalOf = readChanges(payload, "nodeTotal");
  }

  /** The time on each side that has a match on its stack. @param {boolean[]} matches */
  measure(matches) {
    const sides = [this.times.old, this.times.new];
    return sides.map((times) => formatTime(this.tree.timeUnder(times, matches))).join(" → ");
  }

  /** @param {FlameTree} flames @param {boolean[] | undefined} matches @returns {FlameContent} */
  content(flames, matches) {
    const totalOf = (/** @type {Box} */ box) => this.#totalOf(this.#rowOfNode[box.nodes[0]]);
    return {
      flames,
      matches,
      functions: this.#functions,
      emptyText: "This side has no time.",
      colourOf: (box) => toneOf(totalOf(box)),
      markOf: (box) => (totalOf(box).isNoise ? "" : formatGrowth(totalOf(box))),
      describe: (box) => this.#describe(box),
    };
  }

  /** @param {Box} box */
  #describe({ fn, nodes }) {
    const row = this.#rowOfNode[nodes[0]];
    const [self, total] = [this.#selfOf(row), this.#totalOf(row)];
    /** @type {[string, string][]} */
    const figures = [["Total", formatChange(total)]];
    if (self.old + self.new) figures.push(["Self", formatChange(self)]);
    figures.push(["Noise", formatTime(total.noise)]);
    return [
      ...this.#functions.heading(fn, fn && this.#inlined[row] ? "inlined" : ""),
      figureList(figures),
    ];
  }
}
