import { messageOf } from "../lib/api.js";
import { h, show } from "../lib/dom.js";
import { notice } from "./layout.js";

/**
 * Content that keeps itself current while its page is open and visible. It is drawn again only when
 * the data changed, and not in the middle of a click or under a selection.
 * @template T
 * @param {{ signal: AbortSignal, everyMs: number, load: () => Promise<T>, draw: (data: T) => Child, paused?: () => boolean }} options
 */
export async function live({ signal, everyMs, load, draw, paused }) {
  const warning = h("div.stack");
  const content = h("div.stack");
  let drawn = "";
  async function update() {
    const data = await load();
    const fingerprint = JSON.stringify(data);
    const inUse =
      content.matches(":active") ||
      (getSelection()?.toString() && getSelection()?.containsNode(content, true));
    if (fingerprint === drawn || inUse) return;
    show(content, draw(data));
    drawn = fingerprint;
  }
  async function poll() {
    if (signal.aborted) return;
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
