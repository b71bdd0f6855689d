// What threads were doing, summed into the columns of pixels of the timeline.
import { palette } from "../common/palette.js";

/** From the bottom of a track upwards. */
export const ACTIVITIES = [
  { title: "running", colour: "running" },
  { title: "waiting for a core", colour: "core-wait", cause: "runnable" },
  { title: "lock", colour: "lock", cause: "lock" },
  { title: "I/O or other", colour: "io" },
  { title: "idle", colour: "idle" },
];
const [RUNNING_LAYER, CORE_WAIT_LAYER] = [0, 1];
const OTHER_LAYER = ACTIVITIES.length - 2;
const IDLE_LAYER = ACTIVITIES.length - 1;
/** One more layer holds the time in which a search matches. */
const MATCH_LAYER = ACTIVITIES.length;

/** @param {string} cause @param {boolean} isIdle */
export function activityOf(cause, isIdle) {
  if (isIdle) return IDLE_LAYER;
  const place = ACTIVITIES.findIndex((activity) => activity.cause === cause);
  return place < 0 ? OTHER_LAYER : place;
}

export class Activity {
  /**
   * @param {Profile} profile @param {Thread[]} threads @param {Interval} shown
   * @param {number} columns @param {Uint8Array} [matchedNodes]
   */
  constructor(profile, threads, shown, columns, matchedNodes) {
    const { samples } = profile;
    const { start, end, node, cause, idle, onCore, coreWait } = samples;
    const { wait } = samples.weights;
    const layerOfCause = profile.causes.map((name) => activityOf(name, false));
    const scale = columns / (shown.to - shown.from);
    this.columns = columns;
    /** By activity and then by column: how many threads were at it, on average. */
    this.layers = Array.from({ length: MATCH_LAYER + 1 }, () => new Float32Array(columns));
    for (const thread of threads) {
      // Between two ticks a thread is taken to have been blocked as it was last seen to be.
      let blockedLayer = OTHER_LAYER;
      let sample = samples.at(thread, shown.from);
      for (; sample < thread.end && start[sample] < shown.to; sample++) {
        const duration = end[sample] - start[sample];
        const layer = idle[sample] ? IDLE_LAYER : layerOfCause[cause[sample]];
        if (!samples.isAwake(sample)) blockedLayer = layer;
        if (!duration || samples.leftOut[sample]) continue;
        const left = Math.max((start[sample] - shown.from) * scale, 0);
        const right = Math.min((end[sample] - shown.from) * scale, columns);
        const add = (/** @type {number} */ place, /** @type {number} */ time) => {
          if (time > 0) spread(this.layers[place], left, right, time / duration);
        };
        if (thread.hasAccounts) {
          add(RUNNING_LAYER, onCore[sample]);
          add(CORE_WAIT_LAYER, coreWait[sample]);
          add(blockedLayer, duration - onCore[sample] - coreWait[sample]);
        } else {
          add(RUNNING_LAYER, duration - wait[sample]);
          add(layer, wait[sample]);
        }
        if (matchedNodes?.[node[sample]]) add(MATCH_LAYER, duration);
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
