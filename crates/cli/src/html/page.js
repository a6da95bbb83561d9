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
    if (found.length > 0 && !pane.contains(clicked)) {
      const [own, frame] = [found[0].getBoundingClientRect(), pane.getBoundingClientRect()];
      if (own.top < frame.top || own.bottom > frame.bottom) pane.scrollTop += own.top - frame.top - frame.height / 3;
      if (own.left < frame.left || own.left > frame.right) pane.scrollLeft += own.left - frame.left - frame.width / 3;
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

/** An edge to the next row goes straight down. A longer one bows out to the right, and one that goes up to the left.
 * @param {HTMLElement} from
 * @param {HTMLElement} to
 * @param {string} kind */
function edge(from, to, kind) {
  /** @param {HTMLElement} node */
  const box = (node) => new DOMRect(node.offsetLeft, node.offsetTop, node.offsetWidth, node.offsetHeight);
  const [a, b] = [box(from), box(to)];
  const [ax, bx, drop] = [a.x + a.width / 2, b.x + b.width / 2, b.top - a.bottom];
  const bow = Math.min(60, 24 + Math.abs(drop) / 10);
  let curve = `M${ax},${a.bottom} C${ax},${b.top} ${bx},${a.bottom} ${bx},${b.top}`;
  if (drop <= 0) {
    const [x, start, end] = [Math.min(a.left, b.left) - bow, a.bottom - 6, b.top + 6];
    curve = `M${a.left},${start} C${x},${start} ${x},${end} ${b.left},${end}`;
  } else if (drop > a.height + 36 && Math.abs(ax - bx) < a.width / 2) {
    const [x, start, end] = [Math.max(a.right, b.right) + bow, a.bottom - 6, b.top + 6];
    curve = `M${a.right},${start} C${x},${start} ${x},${end} ${b.right},${end}`;
  }
  return `<path class="${kind || (drop <= 0 ? "back" : "")}" d="${curve}"/>`;
}

function drawEdges() {
  const paths = [
    '<marker id="arrow" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="6" markerHeight="6" orient="auto">',
    '<path d="M0,0 L6,3 L0,6 z"/></marker>',
  ];
  for (const node of /** @type {NodeListOf<HTMLElement>} */ (graph.querySelectorAll(".node"))) {
    for (const key of node.dataset.to?.split(" ") ?? []) {
      const target = document.getElementById(key);
      if (target) paths.push(edge(node, target, ""));
    }
    const dominator = dominatorOf(node);
    if (dominator) paths.push(edge(dominator, node, "dominance"));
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
