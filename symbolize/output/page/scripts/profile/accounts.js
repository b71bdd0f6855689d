// What the kernel counted while each sample lasted, and the weights that a range of time keeps by
// that. The rules are those of symbolize/profile/weights/account_range.h.

const [ON_CORE, CORE_WAIT, BLOCKED] = [0, 1, 2];

/** Adds a sample's accounts before a moment to `sums`, by kind of time.
 * @param {Samples} samples @param {number} sample @param {number} time @param {number[]} sums */
function addAccountsBefore(samples, sample, time, sums) {
  const duration = samples.end[sample] - samples.start[sample];
  const passed = Math.min(time - samples.start[sample], duration);
  if (passed <= 0) return;
  const awake = samples.onCore[sample] + samples.coreWait[sample];
  const blocked = samples.isAwake(sample)
    ? Math.floor((duration - awake) * (passed / duration))
    : Math.min(passed, duration - awake);
  const coreWait = awake && Math.floor(samples.coreWait[sample] * ((passed - blocked) / awake));
  sums[ON_CORE] += passed - blocked - coreWait;
  sums[CORE_WAIT] += coreWait;
  sums[BLOCKED] += blocked;
}

/** @param {Samples} samples @param {Thread} thread @param {number} time */
function accountsBefore(samples, thread, time) {
  const sums = [0, 0, 0];
  for (let sample = thread.first; sample < thread.end && samples.start[sample] < time; sample++)
    addAccountsBefore(samples, sample, time, sums);
  return sums;
}

/** Sets the weights of a thread's samples in a range.
 * @param {Samples} samples @param {Thread} thread @param {string} mode
 * @param {Interval} range @param {Float64Array} weights by sample */
export function weighByAccounts(samples, thread, mode, range, weights) {
  const from = accountsBefore(samples, thread, range.from);
  const to = accountsBefore(samples, thread, range.to);
  const reached = [0, 0, 0];
  const keep = (/** @type {number} */ kind, /** @type {number} */ weight) => {
    const start = Math.max(reached[kind], from[kind]);
    reached[kind] += weight;
    return Math.max(Math.min(reached[kind], to[kind]) - start, 0);
  };
  const { cpu, wait } = samples.unsliced;
  const [hasCpu, hasWait] = [mode !== "wait", mode !== "cpu"];
  for (let sample = thread.first; sample < thread.end; sample++) {
    let weight = hasCpu ? keep(ON_CORE, cpu[sample]) : 0;
    if (hasWait) weight += keep(samples.isAwake(sample) ? CORE_WAIT : BLOCKED, wait[sample]);
    weights[sample] = samples.leftOut[sample] ? 0 : weight;
  }
}
