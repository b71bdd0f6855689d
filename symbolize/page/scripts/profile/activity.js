// What threads were doing, summed into the columns of pixels of the timeline.
import { palette } from "../common/palette.js";
import { WAITING } from "./samples.js";

/** @import { Interval } from "../common/store.js" */
/** @import { Profile } from "./model.js" */
/** @import { Thread } from "./samples.js" */

/** From the bottom of a lane upwards. The last stands for every other cause. */
export const ACTIVITIES = [
  { title: "running", colour: "running", causes: [""] },
  { title: "waiting for a core", colour: "runnable", causes: ["runnable"] },
  { title: "lock", colour: "lock", causes: ["lock"] },
  { title: "I/O", colour: "io", causes: ["file", "pipe", "socket", "disk"] },
  { title: "idle", colour: "idle", causes: [] },
];
/** One more layer holds the time in which a search matches. */
const MATCH_LAYER = ACTIVITIES.length;

/** @param {string} cause */
export function activityOf(cause) {
  const place = ACTIVITIES.findIndex(({ causes }) => causes.includes(cause));
  return place < 0 ? ACTIVITIES.length - 1 : place;
}

export class Activity {
  /**
   * @param {Profile} profile @param {Thread[]} threads @param {Interval} shown
   * @param {number} columns @param {Uint8Array} [matchedNodes]
   */
  constructor(profile, threads, shown, columns, matchedNodes) {
    const { samples } = profile;
    const { start, end, node, kind, cause } = samples;
    const { wall, wait } = samples.weights;
    const layerOfCause = profile.causes.map(activityOf);
    const scale = columns / (shown.to - shown.from);
    this.columns = columns;
    /** By activity and then by column: how many threads were at it, on average. */
    this.layers = Array.from({ length: MATCH_LAYER + 1 }, () => new Float32Array(columns));
    for (const thread of threads) {
      let sample = samples.at(thread, shown.from);
      for (; sample < thread.end && start[sample] < shown.to; sample++) {
        if (!wall[sample]) continue;
        const left = Math.max((start[sample] - shown.from) * scale, 0);
        const right = Math.min((end[sample] - shown.from) * scale, columns);
        const waiting = kind[sample] === WAITING ? 1 : wait[sample] / wall[sample];
        if (waiting < 1) spread(this.layers[0], left, right, 1 - waiting);
        if (waiting > 0) spread(this.layers[layerOfCause[cause[sample]]], left, right, waiting);
        if (matchedNodes?.[node[sample]]) spread(this.layers[MATCH_LAYER], left, right, 1);
      }
    }
  }

  /** The greatest sum of the lowest layers. @param {number} count */
  peak(count) {
    const lowest = this.layers.slice(0, count);
    const sums = lowest[0].map((_, column) =>
      lowest.reduce((sum, layer) => sum + layer[column], 0),
    );
    return sums.reduce((peak, sum) => Math.max(peak, sum), 0);
  }

  /** Stacks the lowest layers, with the search's matches over them.
   * @param {CanvasRenderingContext2D} context @param {number} count
   * @param {{width: number, height: number, threads: number}} size `threads` fill the height */
  paint(context, count, { width, height, threads }) {
    const floors = new Float32Array(this.columns);
    const edge = (/** @type {number} */ column) => Math.round((column * width) / this.columns);
    const paintLayer = (
      /** @type {Float32Array} */ layer,
      /** @type {string} */ colour,
      scale = 1,
    ) => {
      context.fillStyle = palette()(colour);
      for (let column = 0, next = 1; column < this.columns; column = next++) {
        const [value, floor] = [layer[column], floors[column]];
        while (layer[next] === value && floors[next] === floor) next++;
        if (!value) continue;
        const tall = (scale * value * height) / threads;
        context.fillRect(edge(column), height - floor - tall, edge(next) - edge(column), tall);
        floors.fill(floor + tall, column, next);
      }
    };
    for (let layer = 0; layer < count; layer++)
      paintLayer(this.layers[layer], ACTIVITIES[layer].colour);
    floors.fill(0);
    paintLayer(this.layers[MATCH_LAYER], "match", 0.5);
  }
}

/** @param {Float32Array} layer @param {number} left @param {number} right @param {number} amount */
function spread(layer, left, right, amount) {
  for (let column = Math.floor(left); column < right; column++)
    layer[column] += amount * (Math.min(right, column + 1) - Math.max(left, column));
}
