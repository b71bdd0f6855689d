// The top of the page: what the text report says in words.
import { element, fill, find, span } from "./dom.js";
import { formatCount } from "./figures.js";

/** @import { Payload } from "./payload.js" */

/** The first title heads the page, and each later one starts a section. @param {Payload} payload */
export function showSummary(payload) {
  const labels = payload.texts("blocks.label");
  const texts = payload.texts("blocks.text");
  /** @type {HTMLElement[][]} */
  const sections = [];
  payload.texts("blocks.kind").forEach((kind, index) => {
    if (kind === "title") sections.push([]);
    if (kind === "title" || kind === "table") return;
    const label = kind === "fact" && span("label", `${labels[index]} `);
    sections.at(-1)?.push(element("p", { className: kind }, label, span("text", texts[index])));
  });
  document.title = `${texts[0]} – stopframe`;
  Object.assign(find("h1"), { textContent: texts[0], title: texts[0] });
  fill(find("#summary"), ...sections.filter((blocks) => blocks.length).map(makeSection));
}

/** @param {HTMLElement[]} blocks */
function makeSection(blocks) {
  const notes = blocks.filter(({ className }) => className === "note");
  const title = element("summary", {}, formatCount(notes.length, "note"));
  const rest = blocks.filter((block) => !notes.includes(block));
  return element(
    "section",
    {},
    ...rest,
    notes.length > 0 && element("details", {}, title, ...notes),
  );
}
