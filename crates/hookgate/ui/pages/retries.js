// An endpoint's retries: in words, and as fields.

import { listField, numberField, onlyWhen, selectField } from "../components/fields.js";
import { Problem } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { duration, plural } from "../lib/format.js";

/** @type {Record<string, string>} */
const POLICIES = {
  default: "5 attempts over 15 seconds",
  aggressive: "10 attempts over 17 minutes",
  patient: "25 attempts over 3 days",
  svix: "8 attempts over 28 hours, as Svix does",
};

export const RETRY_ON = {
  transient: "Network failures, 3xx, 429 and 5xx",
  any: "Those, every 4xx but 410, and unknown hosts",
};

/** Each wait is twice the one before, up to the longest, and none follows the last attempt. @param {Exclude<Retry, string>} retry */
function waitsOf(retry) {
  if ("delays_seconds" in retry) return retry.delays_seconds;
  const { max_attempts, base_delay_seconds, max_delay_seconds } = retry;
  return Array.from({ length: max_attempts - 1 }, (_, at) =>
    Math.min(base_delay_seconds * 2 ** at, max_delay_seconds),
  );
}

/** @param {Retry} retry */
export function describeRetry(retry) {
  if (typeof retry === "string") return POLICIES[retry] ?? retry;
  const waits = waitsOf(retry);
  if (!waits.length) return "1 attempt, with no retry";
  const total = waits.reduce((sum, wait) => sum + wait);
  const range = new Set([Math.min(...waits), Math.max(...waits)].map(duration));
  return `${plural(waits.length + 1, "attempt")} over ${duration(total)}, ${[...range].join(" to ")} apart`;
}

/** Larger units first, so that a wait is written in the largest that divides it. */
const UNITS = Object.entries({ d: 86_400, h: 3600, m: 60, s: 1 });

/** @param {number} seconds */
function writeWait(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= size && seconds % size === 0) ?? ["s", 1];
  return `${seconds / size}${unit}`;
}

/** @param {string} text */
function readWait(text) {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)([dhms]?)$/.exec(text) ?? [];
  if (!amount)
    throw new Problem({ field: "retry", detail: `Waits: “${text}” is not a time such as 30s, 5m or 2h.` });
  return Number(amount) * (UNITS.find(([name]) => name === unit)?.[1] ?? 1);
}

/** A policy's name, three numbers, or every wait. @param {Retry | undefined} retry @returns {import("../components/fields.js").Field} */
export function retryField(retry) {
  const written = typeof retry === "object" && "delays_seconds" in retry ? retry : null;
  const doubling = typeof retry === "object" && "max_attempts" in retry ? retry : null;
  const choice = selectField(
    "retry",
    "Retries",
    { "": "The server’s default", ...POLICIES, doubling: "Waits that double", written: "Waits written out" },
    typeof retry === "object" ? (written ? "written" : "doubling") : retry,
  );
  const numbers = [
    numberField("max_attempts", "Attempts", doubling?.max_attempts ?? 8),
    numberField("base_delay_seconds", "First wait (s)", doubling?.base_delay_seconds ?? 5),
    numberField("max_delay_seconds", "Longest wait (s)", doubling?.max_delay_seconds ?? 3600),
  ].map((field) => onlyWhen(choice, (policy) => policy === "doubling", field));
  const waits = onlyWhen(
    choice,
    (policy) => policy === "written",
    listField("delays_seconds", "Waits", (written?.delays_seconds ?? [5, 300, 1800, 7200]).map(writeWait), {
      hint: "The wait before each retry, such as 30s, 5m, 2h or 1d.",
    }),
  );
  choice.element.append(
    h(
      "div.row",
      numbers.map((field) => field.element),
    ),
    waits.element,
  );
  function read() {
    if (choice.read() === "written") return { delays_seconds: (waits.read() ?? []).map(readWait) };
    if (choice.read() === "doubling")
      return Object.fromEntries(numbers.map((field) => [field.name, field.read()]));
    return choice.read();
  }
  return { ...choice, parts: [...numbers, waits], read };
}
