// @ts-check
"use strict";

const graph = /** @type {HTMLElement} */ (document.getElementById("graph"));

/** Lights up everything that has a key, and scrolls each other column to its first such element.
 * @param {string | undefined} key
 * @param {Element | null} clicked */
function highlight(key, clicked) {
  for (const old of document.querySelectorAll(".lit, .dominates")) old.classList.remove("lit", "dominates");
  if (!key) return;
  for (const pane of document.querySelectorAll(".pane")) {
    const found = pane.querySelectorAll(`[data-keys~="${key}"]`);
    for (const element of found) element.classList.add("lit");
    const first = pane.querySelector(".node.lit, .head > .lit") ?? found[0];
    if (first && !pane.contains(clicked)) {
      const [own, frame] = [first.getBoundingClientRect(), pane.getBoundingClientRect()];
      if (own.top < frame.top || own.bottom > frame.bottom) pane.scrollTop += own.top - frame.top - frame.height / 3;
      if (own.left < frame.left || own.right > frame.right) pane.scrollLeft += own.left - frame.left - frame.width / 3;
    }
  }
  for (let node = dominatorOf(document.getElementById(key)); node; node = dominatorOf(node)) {
    node.classList.add("dominates");
  }
}

/** @param {HTMLElement | null} node */
function dominatorOf(node) {
  return document.getElementById(node?.dataset.dominator ?? "");
}

/** Whether nothing lies between the bottom of a node and the top of another, within the region that holds both.
 * @param {Element} from
 * @param {Element} to
 * @param {Element} region */
function isDirectlyAbove(from, to, region) {
  const isArm = (/** @type {Element} */ part) => part.parentElement?.className === "arms";
  let [upper, lower] = [from, to];
  for (; upper.parentElement && upper.parentElement !== region; upper = upper.parentElement) {
    if (upper.nextElementSibling && !isArm(upper)) return false;
  }
  for (; lower.parentElement && lower.parentElement !== region; lower = lower.parentElement) {
    if (lower.previousElementSibling?.matches("div") && !isArm(lower)) return false;
  }
  return upper.nextElementSibling === lower && !isArm(lower);
}

/** An edge that cannot go straight down takes a lane inside its region: on the right, or on the left to go up.
 * @param {HTMLElement} from
 * @param {HTMLElement} to
 * @param {Map<Element, number>} lanes The lane of each target so far. */
function edge(from, to, lanes) {
  const [a, b] = [box(from), box(to)];
  let region = from.parentElement ?? graph;
  while (!region.contains(to)) region = region.parentElement ?? graph;
  const [isBack, start, end] = [b.top < a.bottom, a.x + a.width / 2, b.x + b.width / 2];
  let detour = "";
  if (isBack || !isDirectlyAbove(from, to, region)) {
    const inset = lanes.get(to) ?? 4 + 4 * (lanes.size % 4);
    lanes.set(to, inset);
    detour = `V${a.bottom + 5} H${isBack ? box(region).left + inset : box(region).right - inset}`;
  }
  const route = `M${start},${a.bottom} ${detour} V${b.top - (isBack ? 9 : 12)} H${end} V${b.top}`;
  return `<path class="${isBack ? "back" : ""}" data-keys="${from.id} ${to.id}" d="${route}"/>`;
}

/** @param {HTMLElement} parent
 * @param {HTMLElement} child */
function treeEdge(parent, child) {
  const [a, b] = [box(parent), box(child)];
  const bow = Math.max(a.right, b.right) + Math.min(60, 12 + Math.abs(b.top - a.top) / 8);
  const [start, end] = [a.bottom - 6, b.top + 6];
  return `<path class="dominance" d="M${a.right},${start} C${bow},${start} ${bow},${end} ${b.right},${end}"/>`;
}

/** @param {HTMLElement} part */
function box(part) {
  return new DOMRect(part.offsetLeft, part.offsetTop, part.offsetWidth, part.offsetHeight);
}

function drawEdges() {
  const lanes = new Map();
  const paths = [
    '<marker id="arrow" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="6" markerHeight="6" orient="auto">',
    '<path d="M0,0 L6,3 L0,6 z"/></marker>',
  ];
  for (const node of /** @type {NodeListOf<HTMLElement>} */ (graph.querySelectorAll(".node"))) {
    for (const key of node.dataset.to?.split(" ") ?? []) {
      const target = document.getElementById(key);
      if (target) paths.push(edge(node, target, lanes));
    }
    const dominator = dominatorOf(node);
    if (dominator) paths.push(treeEdge(dominator, node));
  }
  graph.children[0].innerHTML = paths.join("");
}

document.addEventListener("click", (event) => {
  const clicked = /** @type {Element} */ (event.target).closest("[data-keys]");
  if (clicked) highlight(clicked.getAttribute("data-keys")?.split(" ")[0], clicked);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") highlight(undefined, null);
});
drawEdges();
new ResizeObserver(drawEdges).observe(graph);
