import assert from "node:assert/strict";
import { test } from "node:test";
import {
  follow,
  hasStatus,
  newPage,
  press,
  sees,
  signIn,
  submit,
  takeSecret,
  titled,
  visit,
} from "./support/browser.js";
import { eventually, sendEvent, startGateway, startSite } from "./support/gateway.js";

/** A tenant with one endpoint, named after it, and one dead delivery. */
async function addTenant(gateway, receiver, id) {
  await gateway.call("POST", "/tenants", { id });
  await gateway.call("POST", "/endpoints", { id: `${id}-shop`, url: receiver.url }, id);
  const { deliveries } = await gateway.deliver({ event_type: `${id}.sale`, data: {} }, id);
  const { url } = await gateway.call("POST", "/portal-links", undefined, id);
  return { delivery: deliveries[0].id, link: url };
}

test("a customer fixes an endpoint, replays and adds another through a link", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await addTenant(gateway, receiver, "acme");
  const admin = await signIn(t, gateway);
  await visit(admin, "/portal-links?tenant=acme");
  await press(admin, "Create a link");
  const page = await newPage(t);
  await page.goto(await admin.getByRole("link", { name: "Open the portal" }).getAttribute("href"));

  await follow(page, "acme-shop");
  await page.reload();
  await press(page, "Edit");
  await submit(page, "Save", { URL: `${receiver.url}/ok` });
  await sees(page, "Endpoint saved");
  await follow(page, "acme.sale");
  await press(page, "Replay");
  await hasStatus(page, "succeeded");
  await follow(page, "Dead letters");
  await sees(page, "No dead letters");
  await follow(page, "Endpoints");
  await press(page, "New endpoint");
  await submit(page, "Create endpoint", { URL: `${receiver.url}/ok` });
  await takeSecret(page, "Signing secret");
  assert.equal((await gateway.call("GET", "/endpoints", undefined, "acme")).count, 2);
  assert.deepEqual(page.faults, []);
});

test("a portal user reaches nothing of another tenant's, and no source", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const [acme, rival] = [
    await addTenant(gateway, receiver, "acme"),
    await addTenant(gateway, receiver, "rival"),
  ];
  const source = await gateway.call("POST", "/sources", { name: "Stripe", secret: "secret" }, "acme");
  await gateway.call(
    "POST",
    "/endpoints",
    {
      id: "forwarder",
      url: receiver.url,
      source_id: source.id,
      retry: { max_attempts: 1, base_delay_seconds: 1, max_delay_seconds: 1 },
    },
    "acme",
  );
  const event = await sendEvent(source.url, "secret", { event_id: "1", event_type: "forwarded.sale" });
  const lettersOf = async (tenant) =>
    (await gateway.call("GET", "/dead-letters", undefined, tenant)).dead_letters;
  const forwarded = await eventually("the forward", async () => (await lettersOf("acme"))[1]);
  const [rivalLetter] = await lettersOf("rival");

  const page = await newPage(t);
  await page.goto(acme.link);
  await titled(page, "Endpoints");
  for (const route of [
    "/endpoints",
    "/deliveries",
    "/dead-letters",
    "/deliveries?tenant=rival",
    "/endpoints?tenant=*",
  ]) {
    await visit(page, route);
    assert.match(await page.locator("tbody tr").textContent(), /acme/, route);
    assert.doesNotMatch(await page.locator("body").textContent(), /rival|forward|Source/, route);
  }
  const hidden = [
    "/endpoints/rival-shop",
    `/deliveries/${rival.delivery}`,
    "/endpoints/forwarder",
    `/deliveries/${forwarded.delivery_id}`,
    "/sources",
    `/sources/${source.id}`,
    `/events/${event.id}`,
    "/messages",
    "/keys",
    "/tenants",
  ];
  for (const route of hidden) {
    await visit(page, route);
    assert.equal(await page.locator("h1").textContent(), "Not found", route);
  }

  // Hiding pages is no guard, so the same token also asks the API itself.
  const Authorization = `Bearer ${new URL(acme.link).hash.replace("#token=", "")}`;
  const statusOf = async (route, { headers, ...init } = {}) =>
    (await fetch(gateway.url + route, { ...init, headers: { Authorization, ...headers } })).status;
  assert.equal(await statusOf(`/portal/api/deliveries/${acme.delivery}`), 200);
  for (const route of [...hidden, `/dead-letters/${rivalLetter.id}`, `/dead-letters/${forwarded.id}`]) {
    for (const prefix of ["/portal/api", ""])
      assert.ok([401, 403, 404].includes(await statusOf(prefix + route)), prefix + route);
  }
  assert.equal(await statusOf("/portal/api/endpoints", { headers: { "Hookgate-Tenant": "rival" } }), 403);
  const body = JSON.stringify({ url: receiver.url, source_id: source.id });
  assert.ok([403, 404, 422].includes(await statusOf("/portal/api/endpoints", { method: "POST", body })));
});

test("a new link takes over the page, and a bad one says so", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const page = await newPage(t);
  await page.goto(`${gateway.url}/portal`);
  await sees(page, "This link is incomplete");
  for (const id of ["acme", "rival"]) {
    await page.goto((await addTenant(gateway, receiver, id)).link);
    await sees(page, `${id}-shop`);
    assert.doesNotMatch(page.url(), /token/);
  }
  await page.goto(`${gateway.url}/portal#token=stale`);
  await sees(page, "This link has expired");
});

test("only a named origin can frame the portal, and none the console", async (t) => {
  const host = "<link rel=icon href=/ok><iframe width=900 height=600></iframe>";
  const [named, other] = [await startSite(t, host), await startSite(t, host)];
  const [gateway, unnamed] = [
    await startGateway(t, "--portal-frame-origin", named.url),
    await startGateway(t),
  ];
  const linkOf = async (server) => (await server.call("POST", "/portal-links")).url;
  async function embed(site, url) {
    const page = await newPage(t);
    await page.goto(`${site.url}/ok`);
    await page.locator("iframe").evaluate((frame, src) => (frame.src = src), url);
    return page;
  }

  await titled((await embed(named, await linkOf(gateway))).frameLocator("iframe"), "Endpoints");
  for (const [site, url] of [
    [other, await linkOf(gateway)],
    [named, await linkOf(unnamed)],
    [named, `${gateway.url}/ui`],
  ]) {
    const page = await embed(site, url);
    await eventually(`a refusal of ${url}`, () =>
      page.faults.some((fault) => fault.includes("frame-ancestors")),
    );
  }
  assert.equal((await fetch(`${gateway.url}/portal/assets/console.html`)).status, 404);
});
