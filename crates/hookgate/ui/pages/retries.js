// An endpoint's retries: in words, and as fields.

import { numberField, onlyWhen, selectField } from "../components/fields.js";
import { h } from "../lib/dom.js";
import { duration, plural } from "../lib/format.js";

/** @type {Record<string, string>} */
const POLICIES = {
  default: "5 attempts over 15 seconds",
  aggressive: "10 attempts over 17 minutes",
  patient: "25 attempts over 3 days",
};

export const RETRY_ON = {
  transient: "Network failures, 3xx, 429 and 5xx",
  any: "Those, every 4xx but 410, and unknown hosts",
};

/** Each wait is twice the one before, up to the longest, and none follows the last attempt. @param {Retry} retry */
export function describeRetry(retry) {
  if (typeof retry === "string") return POLICIES[retry] ?? retry;
  const { max_attempts, base_delay_seconds, max_delay_seconds } = retry;
  const waits = Array.from({ length: max_attempts - 1 }, (_, at) =>
    Math.min(base_delay_seconds * 2 ** at, max_delay_seconds),
  );
  if (!waits.length) return "1 attempt, with no retry";
  const total = waits.reduce((sum, wait) => sum + wait);
  const range = new Set([waits[0], waits[waits.length - 1]].map(duration));
  return `${plural(max_attempts, "attempt")} over ${duration(total)}, ${[...range].join(" to ")} apart`;
}

/** A policy's name, or three numbers. @param {Retry | undefined} retry @returns {import("../components/fields.js").Field} */
export function retryField(retry) {
  const own =
    typeof retry === "object" ? retry : { max_attempts: 8, base_delay_seconds: 5, max_delay_seconds: 3600 };
  const choice = selectField(
    "retry",
    "Retries",
    { "": "The server’s default", ...POLICIES, custom: "Custom" },
    typeof retry === "object" ? "custom" : retry,
  );
  const numbers = [
    numberField("max_attempts", "Attempts", own.max_attempts),
    numberField("base_delay_seconds", "First wait (s)", own.base_delay_seconds),
    numberField("max_delay_seconds", "Longest wait (s)", own.max_delay_seconds),
  ].map((field) => onlyWhen(choice, (policy) => policy === "custom", field));
  choice.element.append(
    h(
      "div.row",
      numbers.map((field) => field.element),
    ),
  );
  const readNumbers = () => Object.fromEntries(numbers.map((field) => [field.name, field.read()]));
  return {
    ...choice,
    parts: numbers,
    read: () => (choice.read() === "custom" ? readNumbers() : choice.read()),
  };
}
