"use strict";
// Moves and zooms the map, and picks out parts of it. The browser's own scrolling does the moving.
const map = (() => {
  const viewport = document.getElementById("viewport");
  const drawing = document.getElementById("drawing");
  const whole = drawing.viewBox.baseVal;
  const ILLEGIBLE = 0.36;
  const LEGIBLE = 0.8;
  const LARGEST = 2.5;
  let scale = 1;

  const links = new Map();
  for (const link of drawing.querySelectorAll(".box a")) {
    links.set(link.getAttribute("href").slice(1), link);
  }
  const arrows = [...drawing.querySelectorAll(".arrow")];
  const linksOf = (anchors) => anchors.map((anchor) => links.get(anchor)).filter(Boolean);
  const boxOf = (link) => link.closest(".box");

  function scaleToFit(area) {
    // Leaves room for a scroll bar, which would else appear and change the answer.
    const width = (viewport.offsetWidth - 20) / area.width;
    const height = (viewport.offsetHeight - 20) / area.height;
    return Math.min(width, height, 1);
  }

  // A point on the screen, in the drawing's own units.
  function pointAt(x, y) {
    const frame = drawing.getBoundingClientRect();
    return { x: (x - frame.left) / scale, y: (y - frame.top) / scale };
  }

  function middle() {
    const frame = viewport.getBoundingClientRect();
    return [frame.left + viewport.clientWidth / 2, frame.top + viewport.clientHeight / 2];
  }

  // Zooms, and brings a point of the drawing to a place on the screen.
  function place(wanted, point, [x, y] = middle()) {
    scale = Math.min(Math.max(wanted, scaleToFit(whole)), LARGEST);
    drawing.style.width = `${whole.width * scale}px`;
    drawing.style.height = `${whole.height * scale}px`;
    drawing.classList.toggle("zoomed-out", scale < ILLEGIBLE);
    const there = pointAt(x, y);
    viewport.scrollBy((point.x - there.x) * scale, (point.y - there.y) * scale);
  }

  function zoom(factor, spot = middle()) {
    place(scale * factor, pointAt(...spot), spot);
  }

  function areaOf(elements) {
    const frames = elements.map((element) => element.getBoundingClientRect());
    const edge = (side, pick) => pick(...frames.map((frame) => frame[side]));
    const first = pointAt(edge("left", Math.min), edge("top", Math.min));
    const last = pointAt(edge("right", Math.max), edge("bottom", Math.max));
    const size = { width: last.x - first.x + 40, height: last.y - first.y + 40 };
    return { x: (first.x + last.x) / 2, y: (first.y + last.y) / 2, ...size };
  }

  function fit() {
    place(scaleToFit(whole), { x: whole.width / 2, y: whole.height / 2 });
  }

  // A map that is a tall strip opens at its top, as wide as there is room for.
  function open() {
    const byWidth = scaleToFit({ width: whole.width, height: 1 });
    if (scaleToFit(whole) > byWidth / 2) fit();
    else place(byWidth, { x: whole.width / 2, y: 0 });
  }

  // Shows all of the parts if they stay legible, and else the chosen ones.
  function bringIntoView(chosen, lit, { isInView }) {
    if (isInView && scale >= 2 * ILLEGIBLE) return;
    const [few, all] = [linksOf(chosen), linksOf([...chosen, ...lit])];
    if (!all.length) return;
    const area = areaOf(all);
    if (scaleToFit(area) >= ILLEGIBLE * 1.2 || few.length !== 1) place(scaleToFit(area), area);
    else place(Math.max(scale, LEGIBLE), areaOf(few));
  }

  function mark(name, elements) {
    for (const old of drawing.querySelectorAll(`.${name}`)) old.classList.remove(name);
    for (const element of elements) element.classList.add(name);
  }

  function pickOut(chosen, lit) {
    const litLinks = linksOf([...chosen, ...lit.parts]);
    const boxes = litLinks.map(boxOf);
    const boxIds = (ends) => linksOf(ends).map((link) => boxOf(link).dataset.box).join();
    const steps = new Set(lit.arrows.map(boxIds));
    const taken = arrows.filter(({ dataset }) => steps.has(`${dataset.tail},${dataset.head}`));
    mark("lit", [...litLinks, ...boxes, ...taken]);
    mark("chosen", linksOf(chosen).map(boxOf));
    drawing.classList.toggle("focused", boxes.length > 0);
  }

  function showArrowsOf(target) {
    const id = target.closest(".box")?.dataset.box;
    mark("near", arrows.filter(({ dataset }) => id && [dataset.tail, dataset.head].includes(id)));
  }

  viewport.addEventListener("mouseover", (event) => showArrowsOf(event.target));
  viewport.addEventListener("mouseleave", () => mark("near", []));
  viewport.addEventListener("focusin", (event) => showArrowsOf(event.target));
  viewport.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(-Math.max(-50, Math.min(event.deltaY, 50)) / 200), [event.clientX, event.clientY]);
  }, { passive: false });
  viewport.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey) return;
    if (event.key === "+" || event.key === "=") zoom(1.4);
    if (event.key === "-") zoom(1 / 1.4);
    if (event.key === "0") fit();
  });
  drawing.addEventListener("mousedown", (down) => {
    if (down.button !== 0 || down.target.closest("a")) return;
    down.preventDefault();
    viewport.focus({ preventScroll: true });
    const [left, top] = [viewport.scrollLeft + down.clientX, viewport.scrollTop + down.clientY];
    const drag = (move) => viewport.scrollTo(left - move.clientX, top - move.clientY);
    addEventListener("mousemove", drag);
    addEventListener("mouseup", () => removeEventListener("mousemove", drag), { once: true });
  });
  document.getElementById("zoom-in").addEventListener("click", () => zoom(1.4));
  document.getElementById("zoom-out").addEventListener("click", () => zoom(1 / 1.4));
  document.getElementById("fit").addEventListener("click", fit);

  const markMatches = (anchors) => mark("match", linksOf(anchors).map(boxOf));
  return { open, pickOut, bringIntoView, markMatches };
})();
