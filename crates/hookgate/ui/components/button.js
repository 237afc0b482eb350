import { messageOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { toast } from "./toast.js";

/**
 * A button that ignores clicks while its action runs, and reports the action's failure.
 * @param {string} label @param {() => unknown} action @param {"primary" | "danger" | "small" | "regular"} look
 */
export function button(label, action, look = "regular") {
  const element = h(`button.${look}`, { type: "button", onclick: run }, label);
  async function run() {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      toast(messageOf(error), "bad");
    }
    element.ariaBusy = null;
  }
  return element;
}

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
