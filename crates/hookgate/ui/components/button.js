// Buttons, each of which acts once however it is pressed.

import { isAbandoned, messageOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { toast } from "./toast.js";

/** @typedef {"primary" | "danger" | "small" | "regular"} Look */

const DOUBLE_PRESS_MS = 500;

// By the second click of a double click, or the repeat of a held key, another control may have taken the
// first one's place: Resume after Pause, or a dialog's Delete. So these count for no control at all.
addEventListener("click", (event) => event.detail > 1 && ignoreOn("button, a, tr", event), true);
addEventListener(
  "keydown",
  (event) => event.repeat && event.key === "Enter" && ignoreOn("button, a, input", event),
  true,
);

/** @param {string} selector @param {Event} event */
function ignoreOn(selector, event) {
  if (!(event.target instanceof Element && event.target.closest(selector))) return;
  event.preventDefault();
  event.stopPropagation();
}

/** Runs `action`, unless the button is still busy with the last one, or its page is being replaced. @param {HTMLElement} element @param {() => unknown} action */
export async function unlessBusy(element, action) {
  if (element.closest("[aria-busy]")) return;
  element.ariaBusy = element.ariaDisabled = "true";
  try {
    await action();
  } finally {
    element.ariaBusy = element.ariaDisabled = null;
  }
}

/**
 * A failure is shown beside its button, because the window's corner may be off screen in a tall frame.
 * @param {string} label @param {() => unknown} action @param {Look} look
 */
export function button(label, action, look = "regular") {
  const element = h(`button.${look}`, { type: "button" }, label);
  element.onclick = () => unlessBusy(element, run);
  const failure = h("p.notice.bad.wrap", { role: "alert" });
  async function run() {
    failure.remove();
    try {
      await action();
    } catch (error) {
      if (isAbandoned(error)) return;
      if (!element.isConnected) return toast(messageOf(error), "bad");
      failure.textContent = messageOf(error);
      (element.closest("header, .code") ?? element).after(failure);
    }
  }
  return element;
}

/**
 * Resolves to a request's reply no sooner than a double press takes. Two taps or two presses of Enter do
 * not count as a double click, so the button has to stay in its place, and busy, for the second.
 * @template T @param {Promise<T>} request
 */
export async function outlastingDoublePress(request) {
  const [reply] = await Promise.all([request, new Promise((done) => setTimeout(done, DOUBLE_PRESS_MS))]);
  return reply;
}

/**
 * A button that changes something without asking first, and then draws the page again.
 * @param {Visit} visit @param {string} label @param {() => Promise<unknown>} change @param {Look} [look]
 */
export const changeButton = (visit, label, change, look) =>
  button(label, () => outlastingDoublePress(change()).then(visit.refresh), look);

/** @param {string} text */
export function copyButton(text) {
  const element = button("Copy", copy, "small");
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      throw new Error("The browser allows no copying here. Select the text and copy it.");
    }
    element.textContent = "Copied";
    setTimeout(() => (element.textContent = "Copy"), 1500);
  }
  return element;
}
