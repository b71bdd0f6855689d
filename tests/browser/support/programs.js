// Runs stopframe and its targets, in a scratch directory that lasts as long as the test file.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const SOURCE = fileURLToPath(new URL("../../..", import.meta.url));
export const BUILD = resolve(SOURCE, process.env.BUILD ?? "build");
export const STOPFRAME = join(BUILD, "stopframe");

const directory = mkdtempSync(join(tmpdir(), "stopframe-test-"));
process.on("exit", () => rmSync(directory, { recursive: true, force: true }));
let files = 0;

/** A new path that ends with `name`. */
export const scratchPath = (name) => join(directory, `${++files}-${name}`);

/** A program of tests/targets. */
export const target = (name) => join(BUILD, "tests/targets", name);

/** Returns standard output. Fails unless the program exits with `status`. */
export function run(program, words, { input = "", status = 0 } = {}) {
  const options = { cwd: directory, input, encoding: "utf8", maxBuffer: Infinity };
  const result = spawnSync(program, words, options);
  assert.equal(result.status, status, `${program}: ${result.error ?? result.stderr}`);
  return result.stdout;
}

export const stopframe = (...words) => run(STOPFRAME, words);

/** Records a command at every tick, and returns the recording's path. */
export function record(command, ...options) {
  const path = scratchPath("real.rec");
  stopframe("record", "--max-overhead", "100", "-o", path, ...options, "--", ...command);
  return path;
}

/** Writes a report in the format that `name` implies, and returns its path. */
export function report(name, ...words) {
  const path = scratchPath(name);
  stopframe("report", "-o", path, ...words);
  return path;
}

/** The microseconds of each "root;...;leaf", as a Map: what other formats must agree with. */
export function folded(...words) {
  const lines = stopframe("report", "--format", "folded", ...words).matchAll(/^(.*) (\d+)$/gm);
  return new Map([...lines].map(([, stack, time]) => [stack, Number(time)]));
}

export const sum = (numbers) => [...numbers].reduce((total, number) => total + number, 0);
