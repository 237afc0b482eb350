// A gateway with something of every kind, for looking at all the pages.

import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { eventually, sendEvent, startGateway, startSite } from "./gateway.js";

export const INVOICE_PAID = {
  name: "invoice.paid",
  description: "An invoice was paid in full",
  example: { invoice: "in_42", amount: 4200, lines: [{ sku: "team-plan" }] },
  schema: {
    type: "object",
    required: ["invoice", "amount"],
    properties: {
      invoice: { type: "string", description: "The invoice’s id" },
      amount: { type: "integer", description: "In cents" },
      lines: { type: "array", items: { type: "object", properties: { sku: { type: "string" } } } },
    },
  },
};

export async function addCatalogue(gateway) {
  for (const type of [
    INVOICE_PAID,
    { name: "invoice.voided", description: "An invoice was withdrawn", example: { invoice: "in_43" } },
    { name: "user.created", description: "Someone signed up" },
    { name: "ping", description: "Use a test instead", deprecated: true },
  ])
    await gateway.call("POST", "/event-types", type);
}

/** The flags that give the portal a brand. */
export async function brandFlags(t, color) {
  const folder = await mkdtemp(join(tmpdir(), "hookgate-logo-"));
  t.after(() => rm(folder, { recursive: true }));
  const logo = join(folder, "logo.svg");
  const shape = `<circle cx="16" cy="16" r="11" fill="none" stroke="${color}" stroke-width="8"/>`;
  await writeFile(logo, `<svg xmlns="http://www.w3.org/2000/svg" width="32" height="32">${shape}</svg>`);
  return ["--portal-name", "Lantern", "--portal-color", color, "--portal-logo", logo];
}

/** Returns the gateway, a link to the portal of its tenant acme, and the address of each page. */
export async function startSample(t, ...flags) {
  const [gateway, receiver] = [await startGateway(t, ...flags), await startSite(t)];
  await gateway.call("POST", "/tenants", { id: "acme", name: "Acme Inc.", metadata: { plan: "team" } });
  const call = (method, route, body) => gateway.call(method, route, body, "acme");
  await addCatalogue(gateway);
  const url = `${receiver.url}/ok`;
  await call("POST", "/endpoints", { id: "billing", url, format: "standard", description: "Books payments" });
  await call("POST", "/endpoints", { id: "crm", url: `${receiver.url}/crm`, events: ["invoice.*"] });
  await call("POST", "/endpoints/crm/rotate-secret", {});
  await call("POST", "/endpoints/billing/backfill", { since: new Date(0) });
  const message = await gateway.deliver({ event_type: "invoice.paid", data: INVOICE_PAID.example }, "acme");
  const deliver_at = new Date(Date.now() + 86_400_000);
  const later = await call("POST", "/messages", { event_type: "user.created", data: {}, deliver_at });
  await call("POST", "/endpoints", { id: "worker", kind: "poll" });
  const source = await call("POST", "/sources", { name: "Shop", secret: "secret" });
  await call("POST", "/endpoints", { id: "orders", url, source_id: source.id });
  const event = await sendEvent(source.url, "secret", { event_id: "1", event_type: "order.placed" });
  await sendEvent(source.url, "wrong", { event_id: "2", event_type: "order.placed" });
  await eventually("the forward", () => receiver.requests.length === 3);
  await call("POST", "/keys", { scope: "publish", name: "Billing service" });

  const dead = message.deliveries.find(({ endpoint_id }) => endpoint_id === "crm");
  const portalPages = [
    ...[
      "/endpoints",
      "/endpoints/crm",
      "/endpoints/worker",
      "/event-types",
      "/event-types/invoice.paid",
      "/dead-letters",
    ],
    ...["/deliveries", `/deliveries/${dead.id}`, `/deliveries/${later.deliveries[0].id}`, "/nowhere"],
  ];
  const consolePages = [
    ...["/overview", "/tail", "/tasks", "/messages", `/messages/${message.id}`, ...portalPages],
    ...["/sources", `/sources/${source.id}`, "/events", `/events/${event.id}`, "/keys", "/tenants"],
    ...["/portal-links", "/audit", "/erasure"],
  ].map((route) => `${route}?tenant=acme`);
  consolePages.push("/search?q=invoice.paid&tenant=acme", "/endpoints/crm?view=transform&tenant=acme");
  return { gateway, call, link: (await call("POST", "/portal-links")).url, portalPages, consolePages };
}
