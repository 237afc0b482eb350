// Content that keeps itself current while its page is open and visible.

import { isAbandoned, messageOf } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { keepingSelection } from "../lib/selection.js";
import { notice } from "./layout.js";

/** A pause lasts at least this many times as long as the look before it, to spare a busy server. */
const REST = 4;

/**
 * Calls `update` again and again while `content` is on screen. Returns an element that warns when that fails.
 * @param {Visit} visit @param {Element} content @param {number} everyMs @param {() => Promise<unknown>} update
 */
export function poll(visit, content, everyMs, update) {
  const warning = h("div.stack");
  async function look() {
    if (visit.signal.aborted) return;
    const start = performance.now();
    try {
      if (content.isConnected && !document.hidden) await update();
      show(warning);
    } catch (error) {
      if (isAbandoned(error)) return;
      show(warning, notice("warn", "This may be out of date", `${messageOf(error)} Still trying.`));
    }
    setTimeout(look, Math.max(everyMs, Math.min(REST * (performance.now() - start), 10_000)));
  }
  setTimeout(look, everyMs);
  return warning;
}

/** Drawing again must wait for a click to end, and for a busy button, whose twin could be pressed again. @param {Element} element */
export const isInUse = (element) => element.matches(":active, :has([aria-busy])");

/**
 * Content that is drawn again whenever its data has changed.
 * @template T
 * @param {Visit} visit
 * @param {{ everyMs: number, load: () => Promise<T>, draw: (data: T) => Child, paused?: () => boolean }} options
 */
export async function live(visit, { everyMs, load, draw, paused }) {
  const content = h("div.stack");
  let drawn = "";
  async function update() {
    const data = await load();
    const fingerprint = JSON.stringify(data);
    if (fingerprint === drawn || isInUse(content)) return;
    keepingSelection(content, () => keepingUnfolded(content, () => show(content, draw(data))));
    drawn = fingerprint;
  }
  await update();
  return [poll(visit, content, everyMs, async () => paused?.() || update()), content];
}

/** Opens again each `details` with a `data-key` that was open. @param {Element} element @param {() => void} redraw */
function keepingUnfolded(element, redraw) {
  const folds = () => [...element.querySelectorAll("details")].filter((fold) => fold.dataset.key);
  const open = new Set(folds().flatMap((fold) => (fold.open ? fold.dataset.key : [])));
  redraw();
  for (const fold of folds()) fold.open ||= open.has(fold.dataset.key);
}
