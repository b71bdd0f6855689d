// The one tooltip, beside the pointer.
import { element, fill, find, span } from "./dom.js";

const TOOLTIP_GAP = 14;

/** @param {MouseEvent} event @param {Child[]} content */
export function showTooltip({ clientX, clientY }, content) {
  const tooltip = find("#tooltip");
  fill(tooltip, ...content);
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  const left = Math.min(clientX + TOOLTIP_GAP, innerWidth - width - TOOLTIP_GAP);
  const below = clientY + TOOLTIP_GAP;
  const top = below + height < innerHeight ? below : clientY - TOOLTIP_GAP - height;
  tooltip.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
}

export function hideTooltip() {
  find("#tooltip").hidden = true;
}

/** Labelled figures, as in a tooltip. @param {[label: string, text: string][]} figures */
export function figureList(figures) {
  const items = figures.map(([label, text]) =>
    span("figure", span("faint", `${label} `), text, " "),
  );
  return element("div", { className: "figures" }, ...items);
}
