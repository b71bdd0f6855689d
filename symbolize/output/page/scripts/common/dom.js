// Builds elements. Texts only ever become text nodes, so a name cannot turn into markup.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...Child} children
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  fill(made, ...children);
  return made;
}

/** Replaces the children of `parent`. @param {Element} parent @param {...Child} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => child || []));
}

/** @param {string} selector @param {ParentNode} within */
export function find(selector, within = document) {
  return /** @type {HTMLElement} */ (within.querySelector(selector));
}

/** @param {string} className @param {...Child} children */
export function span(className, ...children) {
  return element("span", { className }, ...children);
}

/** A text on a bar that is filled to `share`. @param {number} share @param {string} text */
export function meter(share, text) {
  const made = span("meter", text);
  made.style.setProperty("--share", `${100 * Math.min(share, 1)}%`);
  return made;
}

/** An entry of a legend. @param {string} colour @param {string} text */
export function swatch(colour, text) {
  const made = span("swatch", text);
  made.style.setProperty("--colour", colour);
  return made;
}

/** Clears a canvas, and returns a context in which a unit is a CSS pixel.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
export function freshContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** Calls `actions[event.key]`, unless the key is meant for the browser.
 * @param {KeyboardEvent} event @param {Record<string, (() => void) | undefined>} actions */
export function dispatchKey(event, actions) {
  const action = actions[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}
