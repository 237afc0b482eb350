import { h } from "../lib/dom.js";
import { milliseconds } from "../lib/format.js";
import { body } from "./code.js";
import { badge, httpStatus, isSuccess, moment } from "./labels.js";

/** One request's outcome, with the receiver's reply. @param {Attempt} attempt @param {string} title */
export function attemptView({ at, duration_ms, http_status, error, response, location, probe }, title) {
  return h(
    `div.attempt.${isSuccess(http_status) ? "good" : "bad"}`,
    h(
      "header",
      h("strong", title),
      httpStatus(http_status),
      probe && badge("probe"),
      h("span.hint", milliseconds(duration_ms), " · ", moment(at)),
    ),
    error && error !== `HTTP ${http_status}` && h("p", error),
    location && h("p", "It redirects to ", h("code", location), ". Redirects are not followed."),
    response ? body(response) : null,
  );
}
