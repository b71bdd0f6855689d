// The pprof export, as `go tool pprof` reads it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as shared from "./support/exports.js";
import { report, run, sum, target } from "./support/programs.js";

const { assertSameFigures, assorted, ourFigures } = shared;
const pprof = (...words) => run("go", ["tool", "pprof", "-unit=us", ...words]);

function figures(...words) {
  const text = pprof("-top", "-nodefraction=0", ...words);
  const lines = text.matchAll(/^ *(\d+)(?:us)? +\S+% +\S+% +(\d+)(?:us)? +\S+% {2}(.*)$/gm);
  const rows = [...lines].map(([, self, total, name]) => ({
    name: name.replace(/ \((partial-)?inline\)$/, ""),
    self: Number(self),
    total: Number(total),
  }));
  return { total: Number(text.match(/accounting for (\d+)/)[1]), rows };
}

for (const [name, makeWords] of Object.entries(shared.CASES))
  test(`pprof agrees on ${name}`, async () => {
    const words = await makeWords();
    assertSameFigures(figures(report("out.pprof", ...words)), ourFigures(...words));
  });

test("one gzipped file holds every mode", async () => {
  const path = report("out.pb.gz", await assorted());
  run("gzip", ["--test", path]);
  for (const mode of ["wall", "wait"])
    assertSameFigures(
      figures(`-sample_index=${mode}`, path),
      ourFigures(await assorted(), "--mode", mode),
    );
});

test("labels pick threads, states and what was waited on", async () => {
  const real = report("out.pprof", await assorted());
  assertSameFigures(
    figures("-tagfocus=thread=^recursing$", real),
    ourFigures(await assorted(), "--thread", "recursing"),
  );
  const path = report("out.pprof", "--mode", "wall", shared.napping(70000));
  const totals = {
    "state=running": 60000,
    "state=sleeping": 70000,
    "cause=pipe": 70000,
    "call=read": 70000,
    "object=pipe": 70000,
    "process=app": 130000,
    "pid=100": 130000,
    "tid=100": 130000,
    "tid=101": 0,
  };
  for (const [label, total] of Object.entries(totals))
    assert.equal(figures(`-tagfocus=${label}`, path).total, total, label);
});

test("inlined calls are lines of one location, and the program's build ID is first", async () => {
  const raw = pprof("-raw", report("out.pprof", await assorted()));
  assert.match(raw, /^ +\d+: 0x\w+ M=1 inner \S+:\d+.*\n +middle \S+:\d+.*\n +outer \S+:\d+/m);
  const [, buildId] = run("readelf", ["-n", target("assorted")]).match(/Build ID: (\w+)/);
  assert.match(raw, new RegExp(`^1: \\S+ \\S+/assorted ${buildId} `, "m"));
});

test("pprof finds the lines and the instructions of a function", async () => {
  const path = report("out.pprof", await assorted());
  const { rows } = ourFigures(await assorted());
  const own = (text) => sum([...text.matchAll(/^ *(\d+)us +\d+us +\w+:/gm)].map((m) => +m[1]));
  const listing = pprof("-list=^inner$", path);
  assert.match(listing, /^ *\d+us +\d+us +\d+: +(for \(unsigned round|sink = sink)/m);
  assert.equal(own(listing), rows.find((row) => row.name === "inner").self);
  const assembly = pprof("-disasm=outer", target("assorted"), path);
  assert.equal(own(assembly), rows.find((row) => row.name === "outer").total);
});

test("modules do not share addresses", async () => {
  const raw = pprof("-raw", report("out.pprof", await assorted()));
  const ranges = [...raw.matchAll(/^\d+: (0x\w+)\/(0x\w+)\//gm)].map((m) => m.slice(1).map(BigInt));
  ranges.sort(([one], [other]) => Number(one - other));
  assert.ok(ranges.length >= 2);
  for (const [index, [start]] of ranges.slice(1).entries()) assert.ok(start >= ranges[index][1]);
});

test("pprof reads an empty profile", () => {
  const path = report("out.pprof", shared.empty());
  assert.ok(readFileSync(path).length > 0);
  assert.match(
    pprof("-raw", path),
    /^cpu\/microseconds\S* wall\/microseconds wait\/microseconds$/m,
  );
});
