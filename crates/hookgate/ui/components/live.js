import { messageOf } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { keepingSelection } from "../lib/selection.js";
import { notice } from "./layout.js";

/**
 * Content that keeps itself current while its page is open and visible. It is drawn again only when the
 * data changed. That waits for a click to end, and for a busy button, whose twin could be pressed again.
 * @template T
 * @param {Visit} visit
 * @param {{ everyMs: number, load: () => Promise<T>, draw: (data: T) => Child, paused?: () => boolean }} options
 */
export async function live(visit, { everyMs, load, draw, paused }) {
  const warning = h("div.stack");
  const content = h("div.stack");
  let drawn = "";
  async function update() {
    const data = await load();
    const fingerprint = JSON.stringify(data);
    if (fingerprint === drawn || content.matches(":active, :has([aria-busy])")) return;
    keepingSelection(content, () => show(content, draw(data)));
    drawn = fingerprint;
  }
  async function poll() {
    if (visit.signal.aborted || !content.isConnected) return;
    try {
      if (!document.hidden && !paused?.()) await update();
      show(warning);
    } catch (error) {
      show(warning, notice("warn", "This may be out of date", `${messageOf(error)} Still trying.`));
    }
    setTimeout(poll, everyMs);
  }
  await update();
  setTimeout(poll, everyMs);
  return [warning, content];
}
