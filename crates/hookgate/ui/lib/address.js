// The address holds the page, its filters, its paging and the tenant
// (`#/deliveries?status=dead&pages=2&tenant=acme`), so Back, a reload and a shared link all show the same view.

/**
 * A template tag that encodes each value as one path segment, since an id may hold any text.
 * @param {TemplateStringsArray} parts @param {...(string | number)} values
 */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** The `?a=b` for the values that are set. @param {Query} query */
export function queryString(query) {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value == null || value === "" ? [] : [[name, `${value}`]],
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

/** @param {string} hash */
export function parseAddress(hash) {
  const [, route, search] = /^#?([^?]*)\??(.*)$/.exec(hash) ?? [];
  const [, section = "", id = ""] = route.split("/");
  const query = Object.fromEntries(new URLSearchParams(search));
  try {
    return { route, section: `/${section}`, id: decodeURIComponent(id), query };
  } catch {
    // A broken escape names nothing, which the page then says.
    return { route, section: `/${section}`, id, query };
  }
}
