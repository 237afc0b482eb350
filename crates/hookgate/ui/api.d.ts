// The API's objects. `npm run typecheck` generates their shapes from docs/openapi.json.

type Schemas = import("../../../target/typescript/api.js").components["schemas"];

/** A reply has every field, and null where the document lets one be absent. */
type Reply<T> = T extends string ? T : T extends object ? { [Name in keyof T]-?: Reply<T[Name]> } : T;

type Attempt = Reply<Schemas["Attempt"]>;
type Caller = Reply<Schemas["Identity"]>;
type DeadLetter = Reply<Schemas["DeadLetter"]>;
type Delivery = Reply<Schemas["Delivery"]>;
type DeliveryDetail = Reply<Schemas["DeliveryDetail"]>;
type Endpoint = Reply<Schemas["Endpoint"]>;
type Key = Reply<Schemas["Key"]>;
type Message = Reply<Schemas["Message"]>;
type Overview = Reply<Schemas["Overview"]>;
type Rejection = Reply<Schemas["Rejection"]>;
type Retry = Reply<Schemas["Retry"]>;
type Source = Reply<Schemas["Source"]>;
type SourceEvent = Reply<Schemas["Event"]>;
type Step = Reply<Schemas["Step"]>;
type Task = Reply<Schemas["Task"]>;
type Tenant = Reply<Schemas["Tenant"]>;
type EventType = Reply<Schemas["EventType"]>;
type Scheme = Reply<Schemas["CustomScheme"]>;
type AuditEntry = Reply<Schemas["AuditEntry"]>;
