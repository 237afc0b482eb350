// Pages keep up with the server, and show what was really sent.

import assert from "node:assert/strict";
import { test } from "node:test";
import { follow, hasStatus, press, sees, signIn, visit } from "./support/browser.js";
import { sendEvent, startGateway, startSite } from "./support/gateway.js";

test("an empty overview and an empty list fill in by themselves", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const page = await signIn(t, gateway);
  await sees(page, "Send webhooks");
  await gateway.call("POST", "/endpoints", { url: receiver.url });
  await gateway.deliver({ event_type: "first", data: {} });
  await sees(page, "1 published");

  await gateway.call("POST", "/endpoints", { id: "late", url: receiver.url });
  await visit(page, "/dead-letters?endpoint_id=late");
  await sees(page, "Nothing matches");
  await gateway.deliver({ event_type: "second", data: {} });
  await sees(page.getByRole("table"), "second");
});

test("a source's page updates under a selection and keeps it, and an event's follows its forwards", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const source = await gateway.call("POST", "/sources", { name: "Shop", secret: "secret" });
  const page = await signIn(t, gateway);
  await visit(page, `/sources/${source.id}`);
  await page.locator("pre").selectText();
  await sendEvent(source.url, "secret", { event_id: "1", event_type: "order.placed" });
  await sees(page, "order.placed");
  assert.equal(await page.evaluate(() => getSelection().toString()), source.url);

  await follow(page, "order.placed");
  await press(page, "Forward again");
  await sees(page.getByRole("alert"), "Nothing was forwarded");
  await gateway.call("POST", "/endpoints", {
    id: "app",
    url: `${receiver.url}/ok`,
    source_id: source.id,
    paused: true,
  });
  await press(page, "Forward again");
  await sees(page.getByRole("region", { name: "Deliveries" }), "pending");
  await gateway.call("PATCH", "/endpoints/app", { paused: false });
  await sees(page.getByRole("region", { name: "Deliveries" }), "succeeded");
});

test("a payload keeps its order, and a large one is not fetched at each refresh", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await gateway.call("POST", "/endpoints", { id: "shop", url: `${receiver.url}/ok`, paused: true });
  const publish = (data) => gateway.call("POST", "/messages", `{"event_type": "x", "data": ${data}}`);
  const small = await publish(String.raw`{"b":[ ],"2":{"data":"\\\",:}"},"1":[1.10,{}]}`);
  const page = await signIn(t, gateway);
  await visit(page, `/messages/${small.id}`);
  const lines = [
    "{",
    '  "b": [],',
    '  "2": {',
    String.raw`    "data": "\\\",:}"`,
    "  },",
    '  "1": [',
    "    1.10,",
    "    {}",
    "  ]",
    "}",
  ];
  assert.equal(await page.locator("pre").textContent(), lines.join("\n"));

  const large = await publish(`"${"x".repeat(200_000)}"`);
  for (const route of [`/messages/${large.id}`, `/deliveries/${large.deliveries[0].id}`]) {
    let fetches = 0;
    page.on("request", (request) => (fetches += request.url().endsWith(route)));
    await visit(page, route);
    for (let polls = 0; polls < 2; polls++) await page.waitForResponse(/\/deliveries/);
    assert.equal(fetches, 1, route);
  }
  await gateway.call("PATCH", "/endpoints/shop", { paused: false });
  await hasStatus(page, "succeeded");
});
