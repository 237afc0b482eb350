// A frame may be far taller than the window that shows it. Dialogs and toasts must then appear in the part
// that is on screen. A page cannot read its host's position, but it can learn which of its own elements are
// visible, so the frame is covered with unseen strips.

import { h } from "./dom.js";

const STRIPS = 50;

/** The percentages of the frame's height that are off screen. */
const offScreen = { above: 0, below: 0 };

/** Gives an element the variables `--above` and `--below`, as they are now. @param {HTMLElement} element */
export function noteVisiblePart(element) {
  for (const [side, percent] of Object.entries(offScreen))
    element.style.setProperty(`--${side}`, `${percent}dvh`);
}

/** A new page starts at the frame's top, which the host may have scrolled away. */
export function revealTop() {
  if (offScreen.above) document.body.scrollIntoView();
}

export function watchVisiblePart() {
  if (window === top) return;
  /** @type {Element[]} */
  const strips = Array.from({ length: STRIPS }, () => h("div"));
  const visible = strips.map(() => true);
  const observer = new IntersectionObserver(
    (changes) => {
      for (const { target, intersectionRatio } of changes)
        visible[strips.indexOf(target)] = intersectionRatio >= 0.9;
      if (!visible.includes(true)) return;
      offScreen.above = (100 * visible.indexOf(true)) / STRIPS;
      offScreen.below = (100 * (STRIPS - 1 - visible.lastIndexOf(true))) / STRIPS;
      noteVisiblePart(document.documentElement);
    },
    { threshold: 0.9 },
  );
  for (const strip of strips) observer.observe(strip);
  // Beside the body, whose content the pages replace.
  document.documentElement.append(h("div.strips", strips));
}
