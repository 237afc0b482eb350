import assert from "node:assert/strict";
import { test } from "node:test";
import { follow, newPage, press, region, rowsOf, sees, signIn, titled, visit } from "./support/browser.js";
import { sendEvent, startGateway, startSite } from "./support/gateway.js";

const MARKUP = "<img src=x class=injected onerror=alert(1)><script>alert(2)</script>";
const LISTS = [
  "overview",
  "tail",
  "tasks",
  "messages",
  "endpoints",
  "event-types",
  "deliveries",
  "dead-letters",
  "sources",
  "events",
  "keys",
  "tenants",
  "portal-links",
  "audit",
  "erasure",
  "search",
].map((name) => `/${name}`);

/** One object of each kind, with markup wherever a stranger can put text. */
async function gatewayWithMarkup(t) {
  const [gateway, receiver] = [await startGateway(t), await startSite(t, `reply ${MARKUP}`)];
  const endpoint = await gateway.call("POST", "/endpoints", {
    // Other markup than the reply's, since a reply that repeats part of the URL has that part hidden.
    url: `${receiver.url}/?q=<b class=injected>`,
    description: MARKUP,
    metadata: { [MARKUP]: MARKUP },
  });
  const message = await gateway.deliver({
    event_type: "note.added",
    job_id: MARKUP,
    data: { note: `payload ${MARKUP}` },
  });
  const source = await gateway.call("POST", "/sources", { name: MARKUP, secret: "secret" });
  const event = await sendEvent(source.url, "secret", {
    event_id: `event ${MARKUP}`,
    event_type: "note.received",
  });
  await gateway.call("POST", "/keys", { scope: "read", name: MARKUP });
  const schema = { properties: { [MARKUP]: { description: MARKUP } } };
  await gateway.call("POST", "/event-types", {
    name: "note.added",
    description: MARKUP,
    example: MARKUP,
    schema,
  });
  const delivery = message.deliveries[0];
  const details = [
    `/endpoints/${endpoint.id}`,
    `/messages/${message.id}`,
    `/deliveries/${delivery.id}`,
    `/sources/${source.id}`,
    `/events/${event.id}`,
    "/event-types/note.added",
  ];
  return { gateway, endpoint, message, delivery, details };
}

async function assertOpens(page, route) {
  await visit(page, route);
  assert.doesNotMatch(await page.locator("h1").textContent(), /Not found|went wrong/, route);
  assert.doesNotMatch(await page.locator("main").innerText(), /undefined|NaN|\[object|Invalid Date/, route);
  assert.equal(await page.locator(".injected, body script").count(), 0, route);
  assert.ok(
    await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
    `${route} overflows`,
  );
  assert.deepEqual(page.faults, [], route);
}

test("every page opens on a new server", async (t) => {
  const page = await signIn(t, await startGateway(t));
  for (const route of LISTS) await assertOpens(page, route);
});

test("every page opens with data, for one tenant and for all, on a phone", async (t) => {
  const { gateway, details } = await gatewayWithMarkup(t);
  const page = await signIn(t, gateway, gateway.adminKey, { viewport: { width: 375, height: 700 } });
  for (const route of [...LISTS, ...details]) await assertOpens(page, route);
  for (const route of [...LISTS, ...details.slice(1)]) await assertOpens(page, `${route}?tenant=*`);
  await press(page, "Menu");
  await follow(page, "Keys");
  await titled(page, "Keys");
});

test("markup in a payload, a URL and a receiver's reply stays text", async (t) => {
  const { gateway, endpoint, delivery } = await gatewayWithMarkup(t);
  const page = await signIn(t, gateway);
  await assertOpens(page, `/deliveries/${delivery.id}`);
  for (const text of [`payload ${MARKUP}`, `reply ${MARKUP}`, endpoint.url]) await sees(page, text);
  await assertOpens(page, `/search?q=${encodeURIComponent(MARKUP)}`);
  await sees(page, `matches for “${MARKUP}”`);
});

test("search finds an object by its id, job id or event type, by keyboard", async (t) => {
  const { gateway, endpoint, message, delivery } = await gatewayWithMarkup(t);
  const [letter] = (await gateway.call("GET", "/dead-letters")).dead_letters;
  const page = await signIn(t, gateway);
  const searches = [
    [message.id, "Messages"],
    [MARKUP, "Deliveries"],
    [delivery.id.toUpperCase(), "Deliveries"],
    [MARKUP, "Messages"],
    ["note.added", "Deliveries"],
    [letter.id, "Dead letters"],
    [endpoint.id, "Endpoints"],
    ["note.received", "Events"],
    ["1", "Sources"],
  ];
  for (const [text, kind] of searches) {
    await page.locator("main").press("/");
    await page.keyboard.insertText(` ${text} `);
    await page.keyboard.press("Enter");
    await sees(page, `matches for “${text}”`);
    assert.equal(await page.getByRole("region", { name: kind }).locator("tbody tr").count(), 1, text);
  }
  await visit(page, "/search?q=absent");
  await sees(page, "Nothing found");
});

test("search finds an id just as a table shows it", async (t) => {
  const { gateway } = await gatewayWithMarkup(t);
  const page = await signIn(t, gateway);
  for (const [route, kind] of [
    ["/messages", "Messages"],
    ["/dead-letters", "Deliveries"],
    ["/keys", "Keys"],
  ]) {
    await visit(page, route);
    const id = page.locator("td .id");
    assert.ok(
      await id.evaluate((element) => element.parentElement.scrollWidth <= element.parentElement.clientWidth),
      route,
    );
    await visit(page, `/search?q=${await id.innerText()}`);
    assert.equal(await rowsOf(region(page, kind)).count(), 1, route);
  }
});

test("the API reference shows every route of the OpenAPI file", async (t) => {
  const gateway = await startGateway(t);
  const { paths } = await gateway.call("GET", "/openapi.json");
  const page = await newPage(t);
  await page.goto(`${gateway.url}/docs`);
  await titled(page, "API reference");
  const operations = page.locator(".operation");
  await operations.evaluateAll((all) => all.forEach((operation) => (operation.open = true)));
  await operations.last().getByText("Replies", { exact: true }).waitFor();
  assert.equal(await operations.count(), Object.values(paths).flatMap(Object.keys).length);
  assert.doesNotMatch(await page.getByRole("navigation").textContent(), /Other/);
  await page.getByLabel("Filter routes").fill("/messages/batch");
  assert.match(await page.locator(".operation:visible").textContent(), /idempotency_key/);
  assert.deepEqual(page.faults, []);
});
