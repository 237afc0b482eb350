import { h } from "../lib/dom.js";
import { milliseconds } from "../lib/format.js";
import { body, headerLines } from "./code.js";
import { badge, httpStatus, isSuccess, moment } from "./labels.js";

/**
 * One request's outcome, with the receiver's reply.
 * @param {Attempt} attempt @param {string} title @param {string | false} [otherBody] its body, unless the page shows that anyway
 */
export function attemptView(attempt, title, otherBody) {
  const { at, duration_ms, http_status, error, response, location, probe, trigger } = attempt;
  // A worker that polls gives no status.
  const isAcknowledged = http_status === null && !error;
  return h(
    `div.attempt.${isAcknowledged || isSuccess(http_status) ? "good" : "bad"}`,
    h(
      "header",
      h("strong", title),
      isAcknowledged ? badge("acknowledged", "good") : httpStatus(http_status),
      probe && badge("probe"),
      trigger === "manual" && badge("manual"),
      h("span.hint", milliseconds(duration_ms), " · ", moment(at)),
    ),
    error && error !== `HTTP ${http_status}` && h("p", error),
    location && h("p", "It redirects to ", h("code", location), ". Redirects are not followed."),
    response ? body(response) : null,
    sent(attempt, otherBody),
  );
}

/** The request as it was then, whatever has changed since. @param {Attempt} attempt @param {string | false} [otherBody] */
function sent({ id, url, address, request }, otherBody) {
  if (!url) return null;
  return h(
    "details",
    { "data-key": id },
    h("summary", "What was sent"),
    headerLines(request?.headers ?? {}, `${request?.method ?? "POST"} ${url}`),
    otherBody && body(otherBody),
    request && h("p.hint", "The body’s SHA-256 is ", h("code", request.body_sha256), "."),
    h("p.hint", address ? ["It went to ", h("code", address), "."] : "No connection was made."),
    h("p.hint", "The attempt’s id is ", h("code", id), "."),
  );
}
