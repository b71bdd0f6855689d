// Times a page in Chromium for page.c, and prints lines of "NAME MILLISECONDS".
import { pathToFileURL } from "node:url";
import { launch, PATIENCE_MS } from "../browser/support/chromium.js";

const ROUNDS = 5;

const percentile = (values, part) =>
  [...values].sort((left, right) => left - right)[Math.floor(part * (values.length - 1))];

/** Runs in the page: notes when the first frame after loading has been drawn. */
function watchOpening() {
  window.drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  window.opened = new Promise((done) => {
    const observer = new MutationObserver(async (changes) => {
      if (!changes.some(({ removedNodes }) => removedNodes[0]?.id === "loading")) return;
      observer.disconnect();
      await window.drawn();
      done(performance.now());
    });
    observer.observe(document, { childList: true, subtree: true });
  });
}

/** Runs in the page: each step's time, until its frame has been drawn. */
async function timeSteps() {
  async function time(count, step) {
    const times = [];
    for (let index = 0; index < count; index++) {
      const start = performance.now();
      step(index);
      await window.drawn();
      times.push(performance.now() - start);
    }
    return times;
  }
  const canvas = document.querySelector("#flames canvas");
  const { left, width } = canvas.getBoundingClientRect();
  const wheel = { ctrlKey: true, clientX: left + width / 3 };
  const ruler = document.querySelector("#ruler");
  const zooming = await time(60, (index) =>
    canvas.dispatchEvent(new WheelEvent("wheel", { ...wheel, deltaY: index < 30 ? -20 : 20 })),
  );
  const filtering = await time(10, () =>
    ruler.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowLeft", shiftKey: true })),
  );
  const inverting = await time(1, () => document.querySelector("#invert").click());
  return { zooming, filtering, inverting };
}

const browser = await launch();
const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
// Keeps the window open, so that a round pays only for its tab.
await context.newPage();
const times = { opening: [], zooming: [], filtering: [], inverting: [] };
for (let round = 0; round < ROUNDS; round++) {
  const page = await context.newPage();
  page.on("pageerror", (error) => {
    throw error;
  });
  await page.addInitScript(watchOpening);
  await page.goto(pathToFileURL(process.argv[2]).href, { timeout: PATIENCE_MS });
  times.opening.push(await page.evaluate(() => window.opened));
  for (const [name, steps] of Object.entries(await page.evaluate(timeSteps)))
    times[name].push(...steps);
  await page.close();
}
await browser.close();
for (const [name, values] of Object.entries(times))
  console.log(name, percentile(values, name === "zooming" ? 0.95 : 0.5));
