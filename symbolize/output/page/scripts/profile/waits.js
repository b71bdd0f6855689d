// Waits by their cause, object and place, and what the holders of their locks did meanwhile.
import { firstAbove, WAITING } from "./samples.js";

/**
 * @typedef {object} Wait
 * @property {string} id
 * @property {number} cause
 * @property {boolean} isIdle
 * @property {number} object
 * @property {number} site a frame; 0 where it is a wait for a core, which happens anywhere
 * @property {number} time
 * @property {number[]} samples
 * @property {number[]} weights by place in `samples`
 * @property {Map<number, number>} threads the time of each
 */

/** @param {Profile} profile @param {Filter} filter @returns {Wait[]} */
export function gatherWaits({ samples, siteOfNode, causes }, filter) {
  /** By object, cause and idleness, and then by site.
   * @type {Map<number, Map<number, Wait>>} */
  const known = new Map();
  /** @type {Wait[]} */
  const waits = [];
  const coreWaitCause = causes.indexOf("runnable");
  const weights = samples.weigh(filter, "wait");
  const add = (/** @type {number} */ sample, /** @type {number} */ number) => {
    const weight = weights[sample];
    const cause = samples.cause[sample];
    const object = samples.object[sample];
    const site = cause === coreWaitCause ? 0 : siteOfNode[samples.node[sample]];
    const key = 2 * (object * causes.length + cause) + samples.idle[sample];
    let bySite = known.get(key);
    if (!bySite) known.set(key, (bySite = new Map()));
    let wait = bySite.get(site);
    if (!wait) {
      const isIdle = Boolean(samples.idle[sample]);
      const id = `${causes[cause]}.${object}.${site}${isIdle ? ".idle" : ""}`;
      const identity = { id, cause, isIdle, object, site };
      wait = { ...identity, time: 0, samples: [], weights: [], threads: new Map() };
      bySite.set(site, wait);
      waits.push(wait);
    }
    wait.time += weight;
    wait.samples.push(sample);
    wait.weights.push(weight);
    wait.threads.set(number, (wait.threads.get(number) ?? 0) + weight);
  };
  for (const { number, first, end } of filter.threads)
    for (let sample = first; sample < end; sample++) if (weights[sample]) add(sample, number);
  return waits;
}

/** Returns the function that says how much of a wait's time lay before a moment. With it, what
 * was lost during any stretch is one subtraction, however many threads waited.
 * @param {Profile} profile @param {Wait} wait @param {Interval} range */
function timeBefore({ samples }, wait, range) {
  const clip = (/** @type {number} */ time) => Math.min(Math.max(time, range.from), range.to);
  const starts = Float64Array.from(wait.samples, (sample) => clip(samples.start[sample]));
  // A wait that was seen for no time still had a holder at that moment.
  const ends = starts.map((start, place) =>
    Math.max(clip(samples.end[wait.samples[place]]), start + 1),
  );
  const edges = [starts, ends].map((moments) => {
    moments.sort();
    const sums = new Float64Array(moments.length + 1);
    moments.forEach((moment, place) => (sums[place + 1] = sums[place] + moment));
    return (/** @type {number} */ time) => {
      const count = firstAbove(moments, time);
      return count * time - sums[count];
    };
  });
  const seenBefore = (/** @type {number} */ time) => edges[0](time) - edges[1](time);
  // Holders are found by the samples' durations, so their times are scaled to the samples' weights.
  const scale = wait.time / seenBefore(range.to + 1);
  return (/** @type {number} */ time) => scale * seenBefore(time);
}

/** Each hold of a wait's object, with the function that says what the wait lost in any stretch.
 * @param {Profile} profile @param {Wait} wait @param {Interval} range */
function* holdsOf(profile, wait, range) {
  const { object, thread, start, duration } = profile.holds;
  let hold = firstAbove(object, wait.object - 1);
  if (object[hold] !== wait.object) return;
  const before = timeBefore(profile, wait, range);
  const lost = (/** @type {number} */ from, /** @type {number} */ to) => before(to) - before(from);
  for (; object[hold] === wait.object; hold++)
    yield { number: thread[hold], from: start[hold], to: start[hold] + duration[hold], lost };
}

/** By thread: the wait's time during which that thread held the lock.
 * @param {Profile} profile @param {Wait} wait @param {Interval} range */
export function holdersOf(profile, wait, range) {
  const times = new Float64Array(profile.samples.threads.length);
  for (const { number, from, to, lost } of holdsOf(profile, wait, range))
    times[number] += lost(from, to);
  return times;
}

/** Puts a wait's time on what the holder was doing meanwhile: by node, and by the holder's own
 * cause of waiting, where one past the last cause stands for running.
 * @param {Profile} profile @param {Wait} wait @param {Interval} range */
export function holderWork(profile, wait, range) {
  const { samples, tree, causes } = profile;
  const [self, byCause] = [new Float64Array(tree.count), new Float64Array(causes.length + 1)];
  for (const { number, from, to, lost } of holdsOf(profile, wait, range)) {
    const thread = samples.threads[number];
    let sample = samples.at(thread, from);
    for (; sample < thread.end && samples.start[sample] < to; sample++) {
      const time = lost(Math.max(from, samples.start[sample]), Math.min(to, samples.end[sample]));
      self[samples.node[sample]] += time;
      byCause[samples.kind[sample] === WAITING ? samples.cause[sample] : causes.length] += time;
    }
  }
  return { times: tree.addUp(self), byCause };
}

/** The wait's time on the stacks that waited. @param {Profile} profile @param {Wait} wait */
export function waiterStacks({ samples, tree }, wait) {
  const self = new Float64Array(tree.count);
  wait.samples.forEach((sample, place) => (self[samples.node[sample]] += wait.weights[place]));
  return tree.addUp(self);
}
