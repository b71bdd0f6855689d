// The checks that every other test here leans on can fail.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { NEEDS_CHROMIUM } from "./support/chromium.js";
import { folded, run, scratchPath } from "./support/programs.js";
import { Recording } from "./support/synthetic.js";

test("a synthetic recording has the times that it was given", () => {
  const path = new Recording().run("main;parse", 30000).run("main;emit", 10000).save();
  assert.deepEqual(Object.fromEntries(folded(path)), { "main;emit": 10000, "main;parse": 30000 });
});

test("a console error, an exception and a request each fail a test", NEEDS_CHROMIUM, () => {
  const [page, script] = [scratchPath("faulty.html"), scratchPath("faulty.mjs")];
  writeFileSync(page, "<img src=absent.png><script>console.error('logged'); missing()</script>");
  writeFileSync(
    script,
    `import { browserTest } from "${new URL("support/browser.js", import.meta.url)}";
     browserTest("faulty", (open) => open(${JSON.stringify(page)}));`,
  );
  const output = run("env", ["-u", "ONLY", process.execPath, script], { status: 1 });
  for (const complaint of [/console: logged/, /missing is not defined/, /request: .*absent\.png/])
    assert.match(output, complaint);
});
