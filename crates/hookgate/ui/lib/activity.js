// The deliveries that were attempted or queued last. The API lists deliveries only in the order that they
// were queued, and a backlog drains from its old end, so several lists are read and merged.

/** How many endpoints with a backlog get a look of their own. */
const MAX_BACKLOGS = 3;

/** @param {Delivery} delivery */
export const lastActivity = ({ last_attempt_at, created_at }) => last_attempt_at ?? created_at;

/**
 * Returns a function that gives the `limit` deliveries with the latest activity.
 * @param {Visit} visit @param {Query} filters @param {number} limit @returns {() => Promise<Delivery[]>}
 */
export function watchActivity(visit, filters, limit) {
  /** One request each, however little it finds. @param {Query} query @returns {Promise<Delivery[]>} */
  const read = async (query, tenant = visit.tenant) =>
    (await visit.api.get("/deliveries", { query: { ...filters, limit, order: "desc", ...query }, tenant }))
      .deliveries;
  /** A waiting delivery of each endpoint that was last seen with one. @type {Map<string, Delivery>} */
  const backlogs = new Map();

  return async () => {
    const [newest, succeeded, dead, oldestPending] = await Promise.all(
      [{}, { status: "succeeded" }, { status: "dead" }, { status: "pending", order: "asc" }].map((query) =>
        read(query),
      ),
    );
    for (const delivery of [...newest, ...oldestPending].filter(({ status }) => status === "pending")) {
      const key = `${delivery.tenant_id}/${delivery.endpoint_id}`;
      backlogs.delete(key);
      backlogs.set(key, delivery);
    }
    for (const key of [...backlogs.keys()].slice(0, -MAX_BACKLOGS)) backlogs.delete(key);
    // Other endpoints' newer successes would hide these.
    const drained = await Promise.all(
      [...backlogs.values()].map(({ endpoint_id, tenant_id }) =>
        read({ endpoint_id, status: "succeeded" }, tenant_id),
      ),
    );
    const all = [newest, oldestPending, dead, succeeded, ...drained].flat();
    return [...new Map(all.map((delivery) => [delivery.id, delivery])).values()]
      .sort((a, b) => Date.parse(lastActivity(b)) - Date.parse(lastActivity(a)))
      .slice(0, limit);
  };
}
