// The callgrind export, as callgrind_annotate reads it.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as shared from "./support/exports.js";
import { report, run, scratchPath, sum } from "./support/programs.js";
import { Recording } from "./support/synthetic.js";

const { assertSameFigures, assorted, ourFigures } = shared;
const annotate = (...words) => shared.readQuietly("callgrind_annotate", ...words);
const number = (text) => Number(text.replace(/[,.]/g, ""));
const COST = String.raw`^ *([\d,.]+)(?: \( *[\d.]+%\))? +`;

function costs(path, event, ...words) {
  const text = annotate("--auto=no", "--threshold=100", `--show=${event}`, ...words, path);
  const [head, body] = text.split("file:function\n");
  const lines = body.matchAll(new RegExp(`${COST}([^:\n]*:.*?)(?: \\[(?!.* \\[).*\\])?$`, "gm"));
  return {
    total: number(head.match(new RegExp(`${COST}PROGRAM TOTALS`, "m"))[1]),
    byPlace: new Map([...lines].map(([, cost, place]) => [place, number(cost)])),
  };
}

function figures(path, event) {
  const own = costs(path, event);
  const inclusive = costs(path, event, "--inclusive=yes").byPlace;
  assert.equal(inclusive.get("???:[all]"), own.total);
  inclusive.delete("???:[all]");
  const rows = [...inclusive].map(([place, total]) => ({
    name: place.slice(place.indexOf(":") + 1),
    self: own.byPlace.get(place) ?? 0,
    total,
  }));
  return { total: own.total, rows };
}

for (const [name, makeWords] of Object.entries(shared.CASES))
  test(`callgrind_annotate agrees on ${name}`, async () => {
    const words = await makeWords();
    const path = report("out.callgrind", ...words);
    const mode = words.includes("--mode") ? words[words.indexOf("--mode") + 1] : "cpu";
    assertSameFigures(figures(path, `${mode}_us`), ourFigures(...words));
    assert.match(annotate("--tree=both", path), new RegExp(`^Event sort order: ${mode}_us `, "m"));
  });

test("one file holds every mode", async () => {
  const path = report("out.callgrind", await assorted(), "--mode", "wait");
  for (const mode of ["cpu", "wall"])
    assertSameFigures(figures(path, `${mode}_us`), ourFigures(await assorted(), "--mode", mode));
});

test("recursion counts once", () => {
  const { rows } = figures(report("out.callgrind", shared.tangled()), "cpu_us");
  assert.deepEqual(Object.fromEntries(rows.map((row) => [row.name, [row.self, row.total]])), {
    start: [0, 4],
    main: [50000, 71304],
    a: [1304, 21304],
    b: [0, 20300],
    c: [20000, 20000],
  });
});

test("lines carry their own time, and that of their calls", async () => {
  const text = annotate(
    "--show=cpu_us",
    "--threshold=100",
    report("a.callgrind", await assorted()),
  );
  const { rows } = ourFigures(await assorted());
  const inner = rows.find((row) => row.name === "inner");
  const source = text.slice(text.search(/Auto-annotated source: .*assorted\.c$/m));
  const loop = new RegExp(`${COST}(for \\(unsigned round|sink = sink)`, "gm");
  assert.equal(sum([...source.matchAll(loop)].map((match) => number(match[1]))), inner.self);
  const call = new RegExp(`inner\\(\\);\n${COST}=> \\S+assorted\\.c:inner `, "m");
  assert.equal(number(source.match(call)[1]), inner.total);
});

test("a function's lines may be in another file", () => {
  const program = scratchPath("parts");
  const input = `volatile int sink;\nint main(void) {\n#line 7 "/nowhere/part.h"\nsink++; }\n`;
  run("gcc", ["-g", "-O0", "-o", program, "-x", "c", "-"], { input });
  const [, id] = run("readelf", ["-n", program]).match(/Build ID: (\w+)/);
  const lines = run("readelf", ["--debug-dump=decodedline", program]);
  const recording = new Recording();
  const module = recording.emit("module", 0, program, id);
  for (const line of [2, 7]) {
    const address = Number(lines.match(new RegExp(` ${line} +(0x\\w+)`))[1]);
    recording.run(recording.frame(0, recording.emit("location", module, 0, address)), line * 100);
  }
  const { byPlace } = costs(report("out.callgrind", recording.save()), "cpu_us");
  const [elsewhere, home] = [...byPlace].filter(([place]) => place.endsWith(":main"));
  assert.deepEqual(elsewhere, ["/nowhere/part.h:main", 700]);
  assert.equal(home[1], 200);
});

test("a name keeps its leading space", () => {
  const path = report("out.callgrind", new Recording().run([" ", " a"], 5).save());
  const names = figures(path, "cpu_us").rows.map((row) => row.name);
  assert.deepEqual(names.sort(), ["\\x20", "\\x20a"]);
});

test("callgrind_annotate reads an empty profile", () => {
  assert.match(annotate(report("out.callgrind", shared.empty())), /^0 +0 +0 +PROGRAM TOTALS/m);
});
