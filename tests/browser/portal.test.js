import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import {
  follow,
  hasStatus,
  holdRequests,
  newPage,
  openPortal,
  press,
  sees,
  signIn,
  submit,
  takeSecret,
  titled,
  visit,
} from "./support/browser.js";
import { eventually, sendEvent, startGateway, startSite } from "./support/gateway.js";
import { startSample } from "./support/sample.js";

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
  for (const token of ["stale", "hg_12…", "hg_12%0A34", "%"]) {
    await page.goto("about:blank");
    await page.goto(`${gateway.url}/portal#token=${token}`);
    await sees(page, "This link has expired or is not valid");
  }
});

test("after Back or a reload, a page has the link that it was opened with", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const [acme, rival] = [
    await addTenant(gateway, receiver, "acme"),
    await addTenant(gateway, receiver, "rival"),
  ];
  for (const between of [null, `${receiver.url}/ok`]) {
    const page = await newPage(t);
    await page.goto(acme.link);
    await follow(page, "Deliveries");
    await sees(page, "acme.sale");
    if (between) await page.goto(between);
    await page.goto(rival.link);
    await sees(page, "rival-shop");
    await press(page, "New endpoint");
    await page.goBack();
    if (between) await page.goBack();
    await sees(page, "acme.sale");
    assert.equal(await page.getByRole("dialog").count(), 0);
    await page.reload();
    await sees(page, "acme.sale");
    await page.goBack();
    await press(page, "New endpoint");
    await sees(page.getByRole("dialog"), "Tenant acme");
    await submit(page, "Create endpoint", { URL: receiver.url });
    await takeSecret(page, "Signing secret");
  }
  const countOf = async (tenant) => (await gateway.call("GET", "/endpoints", undefined, tenant)).count;
  assert.deepEqual([await countOf("acme"), await countOf("rival")], [3, 1]);
});

test("Back to another link closes a dialog before that link's page has loaded", async (t) => {
  const gateway = await startGateway(t);
  const page = await newPage(t);
  for (const id of ["acme", "rival"]) {
    await page.goto(await gateway.addPortal(id));
    await sees(page.getByRole("banner"), id);
  }
  await press(page, "New endpoint");
  const release = await holdRequests(page, "**/whoami");
  await page.goBack();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  release();
  await sees(page.getByRole("banner"), "acme");
});

test("the manual's frame has a size, can copy, keeps a secret through a renewal, and shows errors in place", async (t) => {
  const [frame] = /<iframe[^]*?<\/iframe>/.exec(await readFile("docs/portal.md", "utf8"));
  const host = await startSite(t, `<link rel=icon href=/ok>${frame.replace(/src="[^"]*"/, "")}`);
  const gateway = await startGateway(t, "--portal-frame-origin", host.url);
  const page = await newPage(t, { permissions: ["clipboard-read", "clipboard-write"] });
  const embed = (link) => page.locator("iframe").evaluate((element, src) => (element.src = src), link);
  await page.goto(`${host.url}/ok`);
  await embed(await gateway.addPortal("acme"));
  const { width, height } = await page.locator("iframe").boundingBox();
  assert.ok(width > 1000 && height > 600);

  const portal = page.frameLocator("iframe");
  await press(portal, "New endpoint");
  await submit(portal, "Create endpoint", { URL: `${host.url}/ok` });
  const secret = await portal.getByRole("dialog").locator("pre").textContent();
  const { url: renewed } = await gateway.call("POST", "/portal-links", undefined, "acme");
  const bearer = `Bearer ${renewed.split("token=")[1]}`;
  const usesRenewed = (request) =>
    request.url().includes("/endpoints/") && request.headers().authorization === bearer;
  await Promise.all([page.waitForRequest(usesRenewed), embed(renewed)]);
  await press(portal.getByRole("dialog"), "Copy");
  await sees(portal, "Copied");
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), secret);
  await press(portal, "Done");

  await page.route("**/test", (route) => route.abort());
  await press(portal, "Send a test");
  await sees(portal.locator(".heading + [role=alert]"), "cannot be reached");
});

test("in a frame that is taller than the window, dialogs, toasts and new pages appear on screen", async (t) => {
  const host = await startSite(t, "<link rel=icon href=/ok><iframe width=1000 height=3200></iframe>");
  const gateway = await startGateway(t, "--portal-frame-origin", host.url);
  const { link } = await addTenant(gateway, host, "acme");
  const messages = Array(45).fill({ event_type: "x", data: {} });
  await gateway.call("POST", "/messages/batch", { messages }, "acme");
  await eventually(
    "the dead letters",
    async () => (await gateway.call("GET", "/dead-letters/count", undefined, "acme")).count > 20,
  );
  const page = await newPage(t, { viewport: { width: 1100, height: 600 } });
  await page.goto(`${host.url}/ok`);
  await page.locator("iframe").evaluate((frame, src) => (frame.src = src), link);
  const portal = page.frameLocator("iframe");
  const onScreen = (what, element) =>
    eventually(`${what} on screen`, async () => {
      const { y, height } = await element.boundingBox();
      return y >= 0 && y + height <= 600;
    });

  await press(portal, "New endpoint");
  await onScreen("a long dialog", portal.getByRole("dialog"));
  await portal.getByText("More options").click();
  await onScreen("its button", portal.getByRole("button", { name: "Create endpoint" }));
  await press(portal, "Cancel");

  await follow(portal, "Dead letters");
  await titled(portal, "Dead letters");
  const row = portal.locator("tbody tr").nth(20);
  await press(row, "Replay");
  await onScreen("a toast", portal.getByText("Queued to be sent again"));
  assert.ok(await page.evaluate(() => scrollY > 600));
  await row.getByRole("link").first().click();
  await sees(portal, "Timeline");
  await onScreen("the next page", portal.locator("h1"));
});

test("the portal's pages, tabs and dialogs fit a phone of 320 px", async (t) => {
  const { link, portalPages } = await startSample(t);
  const page = await openPortal(t, link, { viewport: { width: 320, height: 600 } });
  const fits = (selector) => page.locator(selector).evaluate((box) => box.scrollWidth <= box.clientWidth);
  for (const route of portalPages) {
    await visit(page, route);
    assert.deepEqual([await fits("html"), await fits("nav")], [true, true], route);
  }
  await visit(page, "/endpoints/crm");
  for (const name of ["Edit", "Recover", "Send a test", "Rotate secret"]) {
    await press(page, name);
    await page.getByRole("dialog").waitFor();
    await page.locator("dialog details").evaluateAll((all) => all.forEach((fold) => (fold.open = true)));
    assert.ok(await fits("dialog"), name);
    await press(page, "Cancel");
  }
});

test("the tenant default is offered no link", async (t) => {
  const page = await signIn(t, await startGateway(t));
  await visit(page, "/portal-links");
  await sees(page, "has no portal");
  assert.equal(await page.getByRole("button", { name: "Create a link" }).count(), 0);
});

test("only a named origin can frame the portal, and none the console", async (t) => {
  const host = "<link rel=icon href=/ok><iframe width=900 height=600></iframe>";
  const [named, other] = [await startSite(t, host), await startSite(t, host)];
  const [gateway, unnamed] = [
    await startGateway(t, "--portal-frame-origin", named.url),
    await startGateway(t),
  ];
  const [link, unnamedLink] = [await gateway.addPortal("acme"), await unnamed.addPortal("acme")];
  async function embed(site, url) {
    const page = await newPage(t);
    await page.goto(`${site.url}/ok`);
    await page.locator("iframe").evaluate((frame, src) => (frame.src = src), url);
    return page;
  }

  await titled((await embed(named, link)).frameLocator("iframe"), "Endpoints");
  for (const [site, url] of [
    [other, link],
    [named, unnamedLink],
    [named, `${gateway.url}/ui`],
  ]) {
    const page = await embed(site, url);
    await eventually(`a refusal of ${url}`, () =>
      page.faults.some((fault) => fault.includes("frame-ancestors")),
    );
  }
  assert.equal((await fetch(`${gateway.url}/portal/assets/console.html`)).status, 404);
});
