import { h } from "../lib/dom.js";

const VISIBLE_MS = 6000;

/** In the page from the start, since screen readers announce only changes to a region they know. */
export const toasts = h("div.toasts", { role: "status" });

/** @param {string} text @param {Tone} tone */
export function toast(text, tone = "good") {
  const element = h(`div.toast.${tone}`, text);
  toasts.append(element);
  setTimeout(() => element.remove(), VISIBLE_MS);
}
