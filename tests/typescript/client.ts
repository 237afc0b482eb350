// A client that is generated from the OpenAPI document. `npm run typecheck` compiles it; nothing runs it.

import createClient from "openapi-fetch";
import type { components, paths } from "../../target/typescript/api.js";

type Schemas = components["schemas"];

export const connect = (baseUrl: string, key: string) =>
  createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });

type Client = ReturnType<typeof connect>;

function replyOf<T>({ data, error }: { data?: T; error?: Schemas["Problem"] }): T {
  if (data === undefined) throw new Error(`${error?.code}: ${error?.detail}`);
  return data;
}

export async function onboard(api: Client, id: string, url: string): Promise<string> {
  replyOf(await api.PUT("/tenants/{id}", { params: { path: { id } }, body: { metadata: { plan: "team" } } }));
  const params = { header: { "Hookgate-Tenant": id } };
  const body: Schemas["EndpointInput"] = {
    url,
    events: ["invoice.*"],
    channels: ["eu"],
    filter: { amount: { $gte: 100 } },
    headers: { "X-Token": "abc" },
    format: "custom",
    custom: { header: "X-Signature", prefix: "sha256=" },
    envelope: false,
    retry: { delays_seconds: [5, 300] },
  };
  replyOf(await api.POST("/endpoints", { params, body }));
  return replyOf(await api.POST("/portal-links", { params, body: { read_only: true } })).url;
}

export async function publish(api: Client, amount: number): Promise<string[]> {
  const schema = { type: "object", required: ["amount"] };
  const description = "An invoice was paid";
  replyOf(
    await api.POST("/event-types", {
      body: { name: "invoice.paid", description, schema, example: { amount } },
    }),
  );
  const accepted = await api.POST("/messages", {
    params: { header: { "Idempotency-Key": `invoice-${amount}` } },
    body: { event_type: "invoice.paid", data: { amount } },
  });
  return replyOf(accepted).deliveries.map(({ id }) => id);
}

export async function* failedRequests(api: Client): AsyncGenerator<Record<string, string>> {
  let cursor: string | undefined;
  do {
    const query = { status: "dead", http_status: "5xx", cursor } as const;
    const page: Schemas["DeliveryList"] = replyOf(await api.GET("/deliveries", { params: { query } }));
    for (const { id } of page.deliveries) {
      const { attempts } = replyOf(await api.GET("/deliveries/{id}", { params: { path: { id } } }));
      for (const { request } of attempts) if (request) yield request.headers;
    }
    cursor = page.next_cursor ?? undefined;
  } while (cursor);
}

export async function receive(api: Client): Promise<string> {
  const body = { name: "Monitor", provider: "custom", custom: { auth: "url" } } as const;
  return replyOf(await api.POST("/sources", { body })).url;
}

/** Types that took anything would compile too, so these mistakes must not. */
export async function mistakes(api: Client) {
  // @ts-expect-error There is no such route.
  await api.GET("/webhooks");
  // @ts-expect-error A message needs a type.
  await api.POST("/messages", { body: { data: {} } });
  // @ts-expect-error There is no such status.
  await api.GET("/deliveries", { params: { query: { status: "lost" } } });
  // @ts-expect-error Metadata holds strings.
  await api.POST("/tenants", { body: { id: "acme", metadata: { seats: 3 } } });
}
