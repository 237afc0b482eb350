// The types that the pages share. Those of the API's objects are in api.d.ts.

type Child = Node | string | number | false | null | undefined | Child[];
type Query = Record<string, string | number | boolean | null | undefined>;
type Tone = "good" | "warn" | "bad" | "info" | "plain";

type Visit = import("./lib/visit.js").Visit;

/** Part of a list, and the way to its next part. */
interface Page<T> {
  items: T[];
  next: (() => Promise<Page<T>>) | null;
}

/** Who the pages act as: the holder of a portal link, or else of the sign-in cookie. */
interface Session {
  caller: Caller;
  link?: PortalLink;
  /** Called when the server stops accepting the caller. */
  onEnd: () => void;
}

/** A link to one tenant's portal. Renewing it replaces the token. */
interface PortalLink {
  token: string;
}

/** The operator's brand. Its route is only for the portal, so the OpenAPI document does not have it. */
interface Brand {
  name: string | null;
  color: string | null;
  has_logo: boolean;
}

/** An object's latest entries in the audit log, and the filters that list them all. Null in the portal. */
type ObjectHistory = { entries: AuditEntry[]; filters: Query } | null;

interface Route {
  path: string;
  page: (visit: Visit) => Child | Promise<Child>;
  menu?: { label: string; icon: string; group?: string };
}

/** Source text access, which TypeScript's library does not describe yet. */
interface JSON {
  rawJSON(text: string): unknown;
  parse(text: string, reviver: (key: string, value: unknown, context?: { source?: string }) => unknown): any;
}
