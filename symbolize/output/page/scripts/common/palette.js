// The style sheet's colours, for what is drawn on a canvas.
import { memo } from "./memo.js";

/** @typedef {(name: string) => string} Palette */

const paletteOf = memo((/** @type {string | undefined} */ theme) => {
  const style = getComputedStyle(document.documentElement);
  /** @type {Record<string, string>} */
  const known = { theme: theme ?? "" };
  return (/** @type {string} */ name) => (known[name] ??= style.getPropertyValue(`--${name}`));
});

/** Looks up the custom property `--name`. It is a new function for each theme. */
export function palette() {
  return paletteOf(document.documentElement.dataset.theme);
}
