// The summary's hottest functions, as links to their callers and source.
import { ranked } from "../common/call_tree.js";
import { element, find, span } from "../common/dom.js";
import { formatShare } from "../common/figures.js";

/** @import { Store } from "../common/store.js" */
/** @import { Profile } from "./model.js" */

const HOTTEST_FUNCTIONS = 3;

/** @param {Profile} profile @param {Store} store @param {string} mode the summary's */
export function showHottest(profile, store, mode) {
  const times = profile.weigh(profile.everything, mode);
  const { self } = profile.byFunction(times);
  const links = ranked(self)
    .slice(0, HOTTEST_FUNCTIONS)
    .map((fn) => {
      const cleared = { search: "", range: "", shown: "", threads: "" };
      const onclick = () =>
        store.update({ ...cleared, tab: "functions", mode, function: String(fn) });
      const share = span("faint", ` ${formatShare(self[fn], times.total[0])} `);
      return element("button", { className: "link", onclick }, profile.functions.label(fn), share);
    });
  const fact = element(
    "p",
    { className: "fact" },
    span("label", "Hottest "),
    span("links", ...links),
  );
  if (links.length) find("#summary section").append(fact);
}
