// Tints a line of source. It knows only what C and similar languages have in common.
import { span } from "../common/dom.js";

const KEYWORDS = `auto bool break case catch char class const constexpr continue default defer
  delete do double else enum extern false float fn for func goto if impl inline int let long loop
  match mut namespace new noexcept nullptr pub range return short signed sizeof static struct switch
  template this throw true try typedef typename union unsafe unsigned using var void volatile while`;

const TOKEN = new RegExp(
  [
    /(?<comment>\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?:\s.*|\/|$))/.source,
    /(?<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])')/.source,
    /(?<literal>\b\d[\w.]*)/.source,
    `(?<keyword>^\\s*#\\s*\\w+|\\b(?:${KEYWORDS.replace(/\s+/g, "|")})\\b)`,
  ].join("|"),
  "g",
);

/** @param {string} line */
export function tint(line) {
  const parts = [];
  let done = 0;
  for (const { 0: text, index, groups = {} } of line.matchAll(TOKEN)) {
    const kind = Object.keys(groups).find((name) => groups[name]) ?? "";
    parts.push(line.slice(done, index), span(kind, text));
    done = index + text.length;
  }
  return [...parts, line.slice(done)];
}
