// Zoom and search for a flame graph that is already drawn. It is a classic script, because an SVG
// file cannot hold a module.
(() => {
  "use strict";

  const PADDING = 3;
  const MIN_LABEL_COLUMNS = 4;
  const MIN_MARKED_COLUMNS = 40;

  /**
   * @typedef {object} Frame
   * @property {SVGGElement} element
   * @property {SVGRectElement} box
   * @property {SVGTextElement} label
   * @property {string} name
   * @property {string} brief without template arguments
   * @property {number} depth
   * @property {number} left as first drawn
   * @property {number} width as first drawn
   * @property {number[]} times microseconds, in each profile that the graph shows
   */

  const graph = /** @type {SVGGElement | null} */ (document.querySelector("#frames"));
  if (!graph) return;
  const columnWidth = Number(graph.dataset.columnWidth);
  /** Depth first. */
  const frames = [...graph.querySelectorAll("g")].map(readFrame);
  const root = frames[0];

  /** @param {SVGGElement} element @returns {Frame} */
  function readFrame(element) {
    const [title, box, label] = element.children;
    const [name] = (title.textContent ?? "").split("\n");
    return {
      element,
      box: /** @type {SVGRectElement} */ (box),
      label: /** @type {SVGTextElement} */ (label),
      name,
      brief: element.dataset.brief ?? name,
      depth: Number(element.dataset.depth),
      left: Number(box.getAttribute("x")),
      width: Number(box.getAttribute("width")),
      times: (element.dataset.us ?? "").split(" ").map(Number),
    };
  }

  /** As fit_label in flame_graph.c. @param {Frame} frame @param {number} width */
  function fitLabel(frame, width) {
    const room = Math.floor((width - 2 * PADDING) / columnWidth);
    const scopes = frame.brief.split("::");
    while (scopes.length > 1 && scopes.join("::").length > room) scopes.shift();
    const name = [...scopes.join("::")];
    let mark = frame.element.dataset.mark ?? "";
    if (room < mark.length + Math.min(name.length, MIN_MARKED_COLUMNS)) mark = "";
    const columns = room - mark.length;
    if (name.length <= columns) return name.join("") + mark;
    return columns < MIN_LABEL_COLUMNS ? "" : `${name.slice(0, columns - 1).join("")}…${mark}`;
  }

  /** @param {Frame} frame @param {number} left @param {number} width */
  function place(frame, left, width) {
    frame.box.setAttribute("x", String(left));
    frame.box.setAttribute("width", String(width));
    frame.label.setAttribute("x", String(left + PADDING + 1));
    frame.label.textContent = fitLabel(frame, width);
  }

  /** The frames above and below the one at this index. @param {number} index */
  function relativesOf(index) {
    const callers = new Set();
    for (let next = index, depth = frames[index].depth - 1; depth >= 0; next--) {
      if (frames[next].depth !== depth) continue;
      callers.add(frames[next]);
      depth--;
    }
    let end = index + 1;
    while (end < frames.length && frames[end].depth > frames[index].depth) end++;
    return { callers, inside: new Set(frames.slice(index, end)) };
  }

  /** @param {number} index */
  function zoom(index) {
    const { callers, inside } = relativesOf(index);
    const { left, width } = frames[index];
    const scale = root.width / width;
    for (const frame of frames) {
      frame.element.classList.toggle("caller", callers.has(frame));
      frame.element.classList.toggle("outside", !callers.has(frame) && !inside.has(frame));
      if (callers.has(frame)) place(frame, 0, root.width);
      if (inside.has(frame)) place(frame, (frame.left - left) * scale, frame.width * scale);
    }
    reset.hidden = index === 0;
  }

  /** Time under several matches counts once. @param {Frame[]} found */
  function matchedShares(found) {
    const matches = new Set(found);
    const sums = root.times.map(() => 0);
    let coveredDepth = Infinity;
    for (const frame of frames) {
      if (frame.depth > coveredDepth) continue;
      coveredDepth = matches.has(frame) ? frame.depth : Infinity;
      if (matches.has(frame)) frame.times.forEach((time, side) => (sums[side] += time));
    }
    return sums.map((sum, side) => `${((100 * sum) / (root.times[side] || 1)).toFixed(1)}%`);
  }

  function search() {
    const wanted = field.value.toLowerCase();
    // Nearly every C++ name has an allocator or a string somewhere in its template arguments.
    const key = wanted.includes("<") ? "name" : "brief";
    /** @param {Frame} frame */
    const matches = (frame) => frame !== root && frame[key].toLowerCase().includes(wanted);
    for (const frame of frames)
      frame.element.classList.toggle("found", wanted !== "" && matches(frame));
    graph?.classList.toggle("searching", wanted !== "");
    result.textContent = wanted && matchedShares(frames.filter(matches)).join(" → ");
  }

  /**
   * @template {keyof HTMLElementTagNameMap} Tag
   * @param {Tag} tag
   * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
   */
  function create(tag, properties) {
    const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
    return /** @type {HTMLElementTagNameMap[Tag]} */ (Object.assign(element, properties));
  }

  /** Puts controls beside the heading. @param {HTMLElement[]} controls */
  function addTools(...controls) {
    const holder = document.createElementNS("http://www.w3.org/2000/svg", "foreignObject");
    for (const [name, value] of Object.entries({ x: 806, y: 10, width: 380, height: 30 }))
      holder.setAttribute(name, String(value));
    const tools = create("div", { id: "tools" });
    tools.append(...controls);
    holder.append(tools);
    document.documentElement.append(holder);
  }

  /** @param {KeyboardEvent} event */
  function handleKey(event) {
    if (event.key === "/" && event.target !== field) {
      event.preventDefault();
      field.focus();
    } else if (event.key === "Escape") {
      field.value = "";
      search();
      zoom(0);
    }
  }

  const result = create("output", { title: "The share of the time in the frames that match" });
  const reset = create("button", { textContent: "Zoom out", hidden: true, onclick: () => zoom(0) });
  const field = create("input", { placeholder: "Search (/)", ariaLabel: "Search", oninput: search });
  addTools(result, field, reset);
  graph.classList.add("zoomable");
  graph.addEventListener("click", ({ target }) => {
    const index = frames.findIndex((frame) => frame.box === target);
    if (index >= 0) zoom(index);
  });
  document.addEventListener("keydown", handleKey);
})();
