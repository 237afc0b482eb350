// How a worker takes the deliveries of a poll endpoint.

import { code } from "../components/code.js";
import { section } from "../components/layout.js";
import { h } from "../lib/dom.js";

export const POLLED = "Polled by a worker";

/** @param {Visit} visit @param {Child} actions */
export function pollingGuide(visit, actions) {
  /** @param {string} body */
  const call = (body) =>
    `curl ${visit.caller.public_url}/poll -H "Authorization: Bearer $TOKEN" \\\n  -d '${body}'`;
  return section(
    "Poll for its deliveries",
    [
      h("p.muted", "Ask for work with the endpoint’s token. The call waits up to 30 seconds for some."),
      code(call('{"wait_seconds": 30}')),
      h(
        "p.muted",
        "In the next call, name the deliveries that you have handled. One that is not acknowledged within a minute is offered again.",
      ),
      code(call('{"ack": ["THE_DELIVERY_ID"], "wait_seconds": 30}')),
    ],
    actions,
  );
}
