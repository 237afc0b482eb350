import assert from "node:assert/strict";
import { test } from "node:test";
import {
  follow,
  hasStatus,
  press,
  sees,
  signIn,
  submit,
  takeSecret,
  titled,
  visit,
} from "./support/browser.js";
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
  await page.getByText("More options").click();
  await submit(page, "Save", { Name: "Payments", Metadata: '{"owner": "finance"}' });
  await titled(page, "Payments");
  await sees(page, "owner: finance");
  assert.deepEqual(page.faults, []);
});

test("a source's provider can be changed, and a source filter that is no number says so", async (t) => {
  const gateway = await startGateway(t);
  const { id } = await gateway.call("POST", "/sources", {
    name: "Shop",
    provider: "stripe",
    secret: "whsec_x",
  });
  const page = await signIn(t, gateway);
  await visit(page, `/sources/${id}`);
  await press(page, "Edit");
  await page.getByLabel("Provider", { exact: true }).selectOption("github");
  await submit(page, "Save");
  await sees(page, `Source ${id} · github`);

  await follow(page, "All events");
  await page.getByLabel("Source id").fill("Shop");
  await page.keyboard.press("Enter");
  await sees(page.locator(".filters"), "is a number");
  assert.deepEqual(page.faults, []);
});

test("a URL with a token is shown once and rotated, and a form and its query are shown and forwarded", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const post = (url) => fetch(url, { method: "POST", body: new URLSearchParams({ Body: "café & tea" }) });
  const page = await signIn(t, gateway);
  await follow(page, "Sources");
  await press(page, "New source");
  await page.getByLabel("Provider", { exact: true }).selectOption("custom");
  await page.getByLabel("The sender proves itself with").selectOption("url");
  await submit(page, "Create source", { Name: "Monitor" });
  const first = await takeSecret(page, "URL to paste at the provider");
  await sees(page, "shown only once");
  assert.ok(!(await page.content()).includes(first));

  await press(page, "Rotate secret");
  await page.getByLabel("Keep the old secret").selectOption("Not at all");
  await submit(page, "Rotate");
  const second = await takeSecret(page, "URL to paste at the provider");
  await press(page, "Add forwarding");
  await page.getByText("More options").click();
  await page.getByLabel("Forward the query string").check();
  await submit(page, "Create endpoint", { URL: `${receiver.url}/ok` });
  await takeSecret(page, "Signing secret");
  assert.deepEqual([(await post(first)).ok, (await post(`${second}?project=lantern`)).status], [false, 200]);
  assert.equal((await eventually("the forward", () => receiver.requests[0])).path, "/ok?project=lantern");

  await follow(page, "Events");
  await titled(page, "Events");
  await page.locator("tbody a").first().click();
  await sees(page.getByRole("region", { name: "Form fields" }), "Body: café & tea");
  await sees(page.getByRole("region", { name: "Query" }), "project: lantern");
  assert.deepEqual(page.faults, []);
});

test("a custom scheme takes a batch, several ids and an echo, and drops equal bodies only on request", async (t) => {
  const gateway = await startGateway(t);
  const scheme = {
    header: "X-Signature",
    batch: "body:value",
    id: ["body:a", "body:b"],
    echo: "query:token",
  };
  const page = await signIn(t, gateway);
  await follow(page, "Sources");
  await press(page, "New source");
  await page.getByLabel("Provider", { exact: true }).selectOption("custom");
  await submit(page, "Create source", { Name: "Graph", Secret: "secret", Scheme: JSON.stringify(scheme) });
  await titled(page, "Graph");
  const saved = async () => (await gateway.call("GET", "/sources")).sources[0].custom;
  const { header, batch, id, echo, keep_equal_bodies } = await saved();
  assert.deepEqual([{ header, batch, id, echo }, keep_equal_bodies], [scheme, undefined]);

  await press(page, "Edit");
  await page.getByLabel("Drop a body that came before").check();
  await submit(page, "Save", { Scheme: '{"header": "X-Signature"}' });
  await sees(page, "Source saved");
  assert.equal((await saved()).keep_equal_bodies, false);
  assert.deepEqual(page.faults, []);
});

test("a failing source is on the overview, and mending its secret offers the recovery", async (t) => {
  const gateway = await startGateway(t);
  const { url } = await gateway.call("POST", "/sources", { name: "Shop", secret: "a typo" });
  for (const event_id of ["1", "2", "3"])
    await sendEvent(url, "right", { event_id, event_type: "order.placed" });
  await sendEvent(url, "forged", { event_id: "4", event_type: "order.forged" });
  const page = await signIn(t, gateway);
  await follow(page.getByRole("region", { name: "Sources that refuse every request" }), "Shop");
  await hasStatus(page, "failing");
  await sees(page, "4 refused requests are held");

  await press(page, "Edit");
  await page.getByRole("dialog").getByLabel("Secret", { exact: true }).fill("right");
  await press(page, "Save");
  await press(page.getByRole("dialog", { name: "Recover refused events?" }), "Recover");
  await sees(page, "3 events recovered, 1 request still held");
  await hasStatus(page, "active");
  await sees(page.getByRole("region", { name: "Recent events" }), "order.placed");
  assert.deepEqual(page.faults, []);
});

test("an order number finds its event, its message and their deliveries, also when the search is slow", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const { id, url } = await gateway.call("POST", "/sources", { name: "Shop", secret: "secret" });
  await gateway.call("POST", "/endpoints", { id: "orders", url: `${receiver.url}/ok`, source_id: id });
  await gateway.call("POST", "/endpoints", { id: "customer", url: `${receiver.url}/ok` });
  for (const order of ["A-1017", "B-2"]) {
    await sendEvent(url, "secret", { event_id: `of ${order}`, event_type: "order.placed", order });
    await gateway.call("POST", "/messages", { event_type: "invoice.paid", data: { order } });
  }
  await eventually("all deliveries", () => receiver.requests.length === 4);
  await gateway.call("PATCH", "/endpoints/customer", { url: `${receiver.url}/moved` });

  const page = await signIn(t, gateway);
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(/containing=/, (route) => released.then(() => route.continue()));
  await visit(page, "/search?q=A-1017");
  await sees(page, "Still reading older payloads");
  release();
  const rows = (name) => page.getByRole("region", { name }).locator("tbody tr");
  await eventually("the deliveries are found", async () => (await rows("Deliveries").count()) === 2);
  assert.deepEqual([await rows("Messages").count(), await rows("Events").count()], [1, 1]);

  await follow(rows("Deliveries"), "invoice.paid");
  const request = page.getByRole("region", { name: "Request" });
  for (const text of [`POST ${receiver.url}/ok`, "x-nextpdf-signature", "The next one would go to"])
    await sees(request, text);
  assert.deepEqual(page.faults, []);
});
