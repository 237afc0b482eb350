// Numbers, spans of time and ids, as people read them.

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/** @param {number} value */
export const compact = (value) => value.toLocaleString("en", { notation: "compact" });

/** @param {number} count @param {string} one @param {string} many */
export const plural = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

/** @param {number} seconds */
export function span(seconds) {
  if (seconds < 60) return `${Math.floor(seconds)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 172_800) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86_400)} days`;
}

/** Unlike `span`, this keeps a fraction: 90 seconds are 1.5 min. @param {number} seconds */
export function duration(seconds) {
  if (seconds < 60) return `${+seconds.toFixed(2)} s`;
  if (seconds < 3600) return `${+(seconds / 60).toFixed(1)} min`;
  if (seconds < 172_800) return `${+(seconds / 3600).toFixed(1)} h`;
  return `${+(seconds / 86_400).toFixed(1)} days`;
}

/** @param {number} ms */
export const milliseconds = (ms) =>
  ms < 1000 ? `${+ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${+(ms / 1000).toFixed(2)} s`;

/** @param {string} at */
export function relative(at) {
  const seconds = (Date.now() - Date.parse(at)) / 1000;
  if (Math.abs(seconds) < 1) return "just now";
  return seconds > 0 ? `${span(seconds)} ago` : `in ${span(-seconds)}`;
}

/** @param {string} at */
export const dateTime = (at) =>
  new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** Rewrites the API's UTC times in a sentence. @param {string} text */
export const withLocalTimes = (text) => text.replace(/\d{4}-\d\d-\d\dT[\d:.]+(?:Z|\+00:00)/g, dateTime);

/** The id if a person chose it, or else the best that there is. @param {Endpoint} endpoint */
export const endpointName = ({ id, description, url }) =>
  id.startsWith("ep_") ? description || url?.replace(/^https?:\/\//, "") || id : id;

/** The description, unless it already serves as the name. @param {Endpoint} endpoint */
export const endpointNote = (endpoint) =>
  endpoint.description !== endpointName(endpoint) && endpoint.description;
