// Tests that look at files in a real browser.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { launch, NEEDS_CHROMIUM, PATIENCE_MS } from "./chromium.js";

let browser;
after(async () => (await browser)?.close());

function watch(page, isExpected, mayLog, complaints) {
  page.on("pageerror", (error) => complaints.push(error.stack));
  page.on("crash", () => complaints.push("the page crashed"));
  page.on("console", (message) => {
    if (message.type() === "error" && !mayLog?.test(message.text()))
      complaints.push(`console: ${message.text()}`);
  });
  page.on("request", (request) => {
    if (!isExpected(request.url())) complaints.push(`request: ${request.url()}`);
  });
}

/**
 * A test whose body gets `open(path, options)`, which returns a Playwright page. An error in the
 * console fails it, and so does a request for anything but that file. Of the options, `fragment`
 * follows the "#", `mayRead` lists other files and directories that the page may ask for, `mayLog`
 * matches errors that are expected, and the rest go to Playwright's `newContext`. $ONLY picks tests
 * by name, and may hold `*`.
 */
export function browserTest(name, body) {
  if (!new RegExp(`^${(process.env.ONLY || "*").replaceAll("*", ".*")}$`).test(name)) return;
  test(name, NEEDS_CHROMIUM, async (context) => {
    const complaints = [];
    const pages = [];
    async function open(path, { fragment, mayRead = [], mayLog, ...options } = {}) {
      const urls = [path, ...mayRead].map((each) => pathToFileURL(each).href);
      const viewport = { width: 1280, height: 800 };
      browser ??= launch();
      const page = await (await browser).newPage({ viewport, offline: true, ...options });
      pages.push(page);
      page.setDefaultTimeout(PATIENCE_MS);
      const allowed = ["data:", "blob:", ...urls];
      watch(page, (url) => allowed.some((start) => url.startsWith(start)), mayLog, complaints);
      await page.goto(fragment ? `${urls[0]}#${fragment}` : urls[0]);
      return page;
    }
    try {
      await body(open, context);
    } finally {
      for (const page of pages) await page.close();
      for (const complaint of complaints) context.diagnostic(complaint);
    }
    assert.deepEqual(complaints, []);
  });
}
