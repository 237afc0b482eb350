// Pages keep up with the server, and show what was really sent.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  follow,
  hasStatus,
  newTab,
  polled,
  press,
  region,
  rowsOf,
  sees,
  signIn,
  submit,
  titled,
  visit,
} from "./support/browser.js";
import { eventually, sendEvent, startGateway, startSite } from "./support/gateway.js";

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
    await polled(page, /\/deliveries/);
    assert.equal(fetches, 1, route);
  }
  await gateway.call("PATCH", "/endpoints/shop", { paused: false });
  await hasStatus(page, "succeeded");
});

test("no list or source fetches a large payload again", async (t) => {
  const gateway = await startGateway(t);
  const source = await gateway.call("POST", "/sources", { name: "Shop", secret: "secret" });
  await sendEvent(source.url, "secret", { event_id: "1", event_type: "large", text: "x".repeat(200_000) });
  const page = await signIn(t, gateway);
  await page.clock.install();
  const sizes = [];
  await page.route(/\/events\?.*limit/, async (route) => {
    const response = await route.fetch();
    sizes.push((await response.body()).length);
    await route.fulfill({ response });
  });
  for (const route of [`/sources/${source.id}`, "/events", "/tail?of=events"]) {
    await visit(page, route);
    await eventually("three looks", () => page.clock.fastForward(10_000).then(() => sizes.length >= 3));
    assert.equal(sizes.splice(0).filter((size) => size > 200_000).length, 1, route);
  }
  await sendEvent(source.url, "secret", { event_id: "2", event_type: "small" });
  await sees(rowsOf(page).first(), "small");
  await sees(rowsOf(page).last(), "large");
  await page.unrouteAll({ behavior: "wait" });
});

test("the live tail shows a backlog as it drains, behind newer traffic", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const url = `${receiver.url}/ok`;
  await gateway.call("POST", "/endpoints", {
    id: "slow",
    url,
    events: ["old"],
    paused: true,
    rate_limit: 0.01,
  });
  await gateway.call("POST", "/endpoints", { id: "busy", url, events: ["new"] });
  for (const event_type of ["old", "new"])
    await gateway.call("POST", "/messages/batch", { messages: Array(40).fill({ event_type, data: {} }) });
  await eventually(
    "the newer ones",
    async () => !(await gateway.call("GET", "/deliveries?status=pending&endpoint_id=busy")).count,
  );
  const page = await signIn(t, gateway);
  await visit(page, "/tail");
  assert.equal(await page.getByRole("link", { name: "old", exact: true }).count(), 0);

  await gateway.call("PATCH", "/endpoints/slow", { paused: false });
  await sees(rowsOf(page).filter({ hasText: "slow" }), "succeeded");
  assert.match(await rowsOf(page).first().innerText(), /^old\s+succeeded/);
});

test("a list changes its rows where they stand, and offers newer ones", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await gateway.call("POST", "/endpoints", { id: "shop", url: `${receiver.url}/ok`, paused: true });
  await gateway.call("POST", "/messages", { event_type: "first", data: {} });
  const page = await signIn(t, gateway);
  await visit(page, "/deliveries");
  const row = page.getByRole("row", { name: "first" });
  const { y } = await row.boundingBox();
  await gateway.call("POST", "/messages", { event_type: "second", data: {} });
  await gateway.call("PATCH", "/endpoints/shop", { paused: false });
  await sees(row, "succeeded");
  await sees(page, "Show 1 newer");
  assert.equal((await row.boundingBox()).y, y);
  await press(page, "Show 1 newer");
  await sees(rowsOf(page).first(), "second");
  assert.deepEqual(page.faults, []);
});

test("a replay in one tab shows in the others, and what was unfolded stays so", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await gateway.call("POST", "/endpoints", { id: "shop", url: receiver.url });
  const [{ id }] = (await gateway.deliver({ event_type: "x", data: {} })).deliveries;
  await gateway.call("PATCH", "/endpoints/shop", { url: `${receiver.url}/ok` });
  const page = await signIn(t, gateway);
  const [list, detail] = [await newTab(page.context()), await newTab(page.context())];
  await list.goto(`${gateway.url}/ui#/dead-letters`);
  await sees(list, id);
  await detail.goto(`${gateway.url}/ui#/deliveries/${id}`);
  await detail.getByText("What was sent").click();

  await visit(page, "/dead-letters");
  await press(page, "Replay all");
  await submit(page, "Replay all");
  await sees(page, "No dead letters");
  await hasStatus(detail, "succeeded");
  assert.match(await region(detail, "Timeline").locator("li:has([open])").innerText(), /^Attempt 1/);
  await press(list, "Refresh the list");
  await sees(list, "No dead letters");
});

test("the overview points to a paused endpoint once it has a backlog", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await gateway.call("POST", "/endpoints", { id: "shop", url: receiver.url, paused: true });
  await gateway.call("POST", "/messages", { event_type: "x", data: {} });
  const page = await signIn(t, gateway);
  await sees(region(page, "Needs attention").getByRole("row", { name: "shop" }), "paused");
  await follow(page, "All that need attention");
  await titled(page, "Endpoints");
  await sees(rowsOf(page), "shop");
});
