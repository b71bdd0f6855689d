// The firefox export, as the Firefox Profiler's own command line reads it.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import * as shared from "./support/exports.js";
import { report, scratchPath, SOURCE, sum } from "./support/programs.js";
import { Recording } from "./support/synthetic.js";

const CLI = join(SOURCE, "node_modules/@firefox-devtools/profiler-cli/dist/profiler-cli.js");
const exportFile = (...words) => report("out.firefox.json", ...words);
const microseconds = (milliseconds) => Math.round(milliseconds * 1000);

/** Its `load` would leave a daemon behind, and give up soon on a slow machine. */
async function withProfiler(path, body) {
  const sessions = scratchPath("s");
  const env = { ...process.env, PROFILER_CLI_SESSION_DIR: sessions };
  const session = ["--session", "test"];
  const daemon = spawn(process.execPath, [CLI, "--daemon", path, ...session], {
    env,
    stdio: "ignore",
  });
  const ended = once(daemon, "exit");
  const log = join(sessions, "test.log");
  const logged = () => (existsSync(log) ? readFileSync(log, "utf8") : "");
  async function ask(command) {
    const words = [CLI, ...command.split(" "), ...session, "--json"];
    return JSON.parse((await promisify(execFile)(process.execPath, words, { env })).stdout);
  }
  try {
    await shared.until(() => /Profile loaded|\[ERROR\]/.test(logged()) || daemon.exitCode !== null);
    await body(ask);
    assert.doesNotMatch(logged(), /\[(ERROR|WARN)\]/);
  } finally {
    daemon.kill("SIGKILL");
    await ended;
  }
}

/** Thread by thread, since the profiler drops the weights of threads that it merges. */
async function figures(ask, threadCount) {
  const rows = new Map();
  for (let thread = 0; thread < threadCount; thread++) {
    const answer = await ask(`thread functions --thread t-${thread} --include-idle --limit 1000`);
    assert.equal(answer.weightType, "tracing-ms");
    for (const { functionIndex, name, selfSamples, totalSamples } of answer.functions) {
      const row = rows.get(functionIndex) ?? { name, self: 0, total: 0 };
      row.self += microseconds(selfSamples);
      row.total += microseconds(totalSamples);
      rows.set(functionIndex, row);
    }
  }
  return { total: sum([...rows.values()].map((row) => row.self)), rows: [...rows.values()] };
}

const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));

/** What Perfetto's importer relies on: it goes by the first key, and reads only these columns. */
function assertFitForPerfetto(path) {
  assert.match(readFileSync(path, "utf8"), /^\{"meta":\{"preprocessedProfileVersion":55,/);
  for (const thread of readJson(path).threads) {
    const { samples, stackTable, frameTable, funcTable, stringArray } = thread;
    const within = (column, length) => column.every((row) => row >= 0 && row < length);
    assert.ok(within(funcTable.name, stringArray.length));
    assert.ok(within(frameTable.func, funcTable.length));
    assert.ok(within(stackTable.frame, frameTable.length));
    assert.ok(stackTable.prefix.every((prefix, row) => prefix === null || prefix < row));
    assert.ok(samples.stack.every((stack) => stack === null || stack < stackTable.length));
    assert.ok(samples.time.every((time, row) => time >= (samples.time[row - 1] ?? 0)));
  }
}

for (const [name, makeWords] of Object.entries(shared.CASES))
  test(`the Firefox Profiler agrees on ${name}`, async () => {
    const words = await makeWords();
    const path = exportFile(...words);
    assertFitForPerfetto(path);
    await withProfiler(path, async (ask) => {
      const theirs = await figures(ask, readJson(path).threads.length);
      shared.assertSameFigures(theirs, shared.ourFigures(...words));
    });
  });

test("it knows the threads, their CPU time and the inlined calls", async () => {
  const recording = await shared.assorted();
  await withProfiler(exportFile(recording), async (ask) => {
    const { threads } = await ask("thread list");
    const inlining = threads.find((thread) => thread.name === "inlining");
    const ours = shared.ourFigures(recording, "--thread", "inlining");
    assert.equal(microseconds(inlining.cpuMs), ours.total);
    const tree = await ask(`thread samples-top-down --thread ${inlining.threadHandle}`);
    const flatten = (node) => [node, ...node.children.flatMap(flatten)];
    const nodes = flatten(tree.regularCallTree);
    const inlined = (name) => nodes.find((node) => node.name === name).inlineStatus;
    assert.deepEqual(["outer", "middle", "inner"].map(inlined), [undefined, "inlined", "inlined"]);
  });
});

test("a sleep is one marker, and a range inside it holds its share", async () => {
  await withProfiler(exportFile(shared.napping(2e6), "--mode", "wall"), async (ask) => {
    const [marker, ...others] = (await ask("thread markers --thread t-0 --list")).flatMarkers;
    assert.deepEqual([marker.start, marker.duration, marker.label], [30, 2000, "read pipe:[7]"]);
    assert.deepEqual(others, []);
    await ask("zoom push 0.505,1.005");
    const { rows } = await figures(ask, 1);
    assert.equal(rows.find((row) => row.name === "read").self, 500000);
  });
});

test("CPU time leaves a gap where the thread slept", () => {
  const [{ samples }] = readJson(exportFile(shared.napping(2e6))).threads;
  const isGap = samples.stack.map((stack) => stack === null);
  assert.deepEqual(
    samples.time.filter((time, row) => isGap[row]),
    [30, 2030, 2060],
  );
  assert.ok(samples.time.every((time) => time <= 30 || time >= 2030));
});

test("milliseconds keep every microsecond", () => {
  const times = [1, 10, 100, 999, 1000, 1001, 1010, 1100, 9999];
  const recording = new Recording();
  for (const time of times) recording.run(`f${time}`, time);
  const [{ samples }] = readJson(exportFile(recording.save(), "--mode", "wall")).threads;
  assert.deepEqual(
    samples.weight.filter(Boolean),
    times.map((time) => time / 1000),
  );
});

test("a year's sleep takes as little room as an hour's", () => {
  for (const sleepUs of [3600e6, 365 * 24 * 3600e6]) {
    const path = exportFile(shared.napping(sleepUs), "--mode", "wall");
    assert.ok(statSync(path).size < 5e6);
    const [{ samples }] = readJson(path).threads;
    assert.equal(sum(samples.weight.map(microseconds)), sleepUs + 60000);
  }
});

test("processes with one id stay apart", async () => {
  await withProfiler(exportFile(shared.tangled(), shared.tangled()), async (ask) => {
    assert.equal((await ask("thread list")).processCount, 2);
  });
});

test("the Firefox Profiler opens an empty profile", async () => {
  await withProfiler(exportFile(shared.empty()), async (ask) => {
    assert.deepEqual(await figures(ask, 1), { total: 0, rows: [] });
  });
});
