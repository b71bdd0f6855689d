// The folded export, as flamegraph.pl reads it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as shared from "./support/exports.js";
import { report, sum } from "./support/programs.js";
import { Recording } from "./support/synthetic.js";

const FLAME_GRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl";
const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"' };
/** How the names that the format cannot hold are spelled in it. */
const RESPELLED = {
  worker_12: "worker 12",
  "pi_3.14": "pi 3.14",
  "call_[k]_": "call_[k]",
};

/** So wide that the edges of boxes, which have one decimal, tell every microsecond apart. */
function readBoxes(path, total) {
  const svg = shared.readQuietly(
    "perl",
    FLAME_GRAPH,
    "--minwidth=0",
    `--width=${total + 20}`,
    path,
  );
  const boxes = svg.matchAll(/<title>(.*) \(([\d,]+) samples, .*<rect x="(.*?)" y="(.*?)"/g);
  return [...boxes].map(([, name, time, x, y]) => ({
    name: name.replace(/&\w+;/g, (entity) => ENTITIES[entity]),
    time: Number(time.replaceAll(",", "")),
    x: Math.round(x),
    y: Number(y),
  }));
}

function figures(boxes) {
  const isOn = (box, base) => box.y < base.y && box.x >= base.x && box.x < base.x + base.time;
  const rootY = Math.max(...boxes.map((box) => box.y));
  const frames = boxes.filter((box) => box.y < rootY);
  const rowHeight = rootY - Math.max(...frames.map((box) => box.y));
  const callees = (base) => frames.filter((box) => box.y === base.y - rowHeight && isOn(box, base));
  const rows = [...new Set(frames.map((box) => box.name))].map((name) => {
    const named = frames.filter((box) => box.name === name);
    const outermost = named.filter((box) => !named.some((base) => isOn(box, base)));
    const times = (list) => sum(list.map((box) => box.time));
    const self = times(named) - times(named.flatMap(callees));
    return {
      name: Object.hasOwn(RESPELLED, name) ? RESPELLED[name] : name,
      self,
      total: times(outermost),
    };
  });
  return { total: boxes.find((box) => box.y === rootY).time, rows };
}

/** flamegraph.pl draws angle brackets as round ones, and a semicolon would end a name. */
const respell = (name) => name.replaceAll("<", "(").replaceAll(">", ")").replaceAll(";", ":");

for (const [name, makeWords] of Object.entries(shared.CASES))
  test(`flamegraph.pl agrees on ${name}`, async () => {
    const words = await makeWords();
    const ours = shared.ourFigures(...words);
    for (const row of ours.rows) row.name = respell(row.name);
    const boxes = readBoxes(report("out.folded", ...words), ours.total);
    shared.assertSameFigures(figures(boxes), ours);
  });

test("a colour mark or a number is changed only at the end of a name", () => {
  const path = report("out.folded", new Recording().run("a_[k]b;c 1d;e_[kk];f 2 x", 7).save());
  assert.equal(readFileSync(path, "utf8"), "a_[k]b;c 1d;e_[kk];f 2 x 7\n");
});
