import assert from "node:assert/strict";
import { test } from "node:test";
import { follow, hasStatus, press, sees, signIn, submit, takeSecret, titled } from "./support/browser.js";
import { eventually, sendEvent, startGateway, startSite } from "./support/gateway.js";

test("a source shows its URL, its events and its rejections, and forwards", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const page = await signIn(t, gateway);
  await follow(page, "Sources");
  await press(page, "New source");
  await submit(page, "Create source", { Name: "Shop", Secret: "shop-secret" });
  const url = await page.getByRole("region", { name: "URL to paste" }).locator("pre").textContent();
  await press(page, "Add forwarding");
  await submit(page, "Create endpoint", { URL: `${receiver.url}/ok` });
  await takeSecret(page, "Signing secret");
  await follow(page, "Shop");

  await sendEvent(url, "wrong-secret", { event_id: "1", event_type: "order.refused" });
  await sees(page.locator("main .notice"), "A request was refused");
  await sendEvent(url, "shop-secret", { event_id: "2", event_type: "order.placed" });
  await sees(page.getByRole("region", { name: "Rejections" }), "HTTP 401");
  await follow(page, "order.placed");
  await press(page, "Forward again");
  await eventually("both forwards", () => receiver.requests.length === 2);
  assert.deepEqual(page.faults, []);
});

test("a provider's secret can be added after its URL is known", async (t) => {
  const page = await signIn(t, await startGateway(t));
  await follow(page, "Sources");
  await press(page, "New source");
  await page.getByLabel("Provider", { exact: true }).selectOption("stripe");
  await submit(page, "Create source", { Name: "Stripe" });
  await hasStatus(page, "needs a secret");
  await press(page, "Add secret");
  await submit(page, "Save", { Secret: "whsec_example" });
  await hasStatus(page, "active");
  await press(page, "Edit");
  await submit(page, "Save", { Name: "Payments" });
  await titled(page, "Payments");
  assert.deepEqual(page.faults, []);
});
