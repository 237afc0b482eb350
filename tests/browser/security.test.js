import assert from "node:assert/strict";
import { test } from "node:test";
import { newPage, press, signIn, titled } from "./support/browser.js";
import { eventually, freeAddress, startGateway, startSite } from "./support/gateway.js";

test("the sign-in cookie is HttpOnly and SameSite, and a copy of it ends at sign-out", async (t) => {
  const gateway = await startGateway(t);
  const page = await signIn(t, gateway);
  const [cookie, ...others] = await page.context().cookies();
  assert.deepEqual([cookie.httpOnly, cookie.sameSite, others], [true, "Strict", []]);
  assert.ok(!cookie.value.includes(gateway.adminKey));
  assert.deepEqual(await page.evaluate(() => [document.cookie, localStorage.length, sessionStorage.length]), [
    "",
    0,
    0,
  ]);
  await press(page, "Sign out");
  await titled(page, "Sign in");
  assert.deepEqual(await page.context().cookies(), []);

  await page.context().addCookies([cookie]);
  await page.reload();
  await titled(page, "Sign in");
});

test("a page of another origin cannot write with the cookie", async (t) => {
  const [gateway, site] = [await startGateway(t), await startSite(t)];
  const page = await signIn(t, gateway);
  async function createKey() {
    const url = `${gateway.url}/keys`;
    const init = { method: "POST", mode: "no-cors", credentials: "include", body: '{"scope": "read"}' };
    const [response] = await Promise.all([
      page.waitForResponse(url),
      page.evaluate(([url, init]) => fetch(url, init).catch(() => {}), [url, init]),
    ]);
    return response.status();
  }
  assert.equal(await createKey(), 201);

  // Another port is the same site, so SameSite lets the cookie through: without it this would be a 401.
  await page.goto(`${site.url}/ok`);
  assert.equal(await createKey(), 403);
  assert.equal((await gateway.call("GET", "/keys")).count, 1);
});

test("no page can parse markup, run inline code or reach another origin", async (t) => {
  const [gateway, site] = [await startGateway(t), await startSite(t)];
  for (const route of ["/ui", "/portal", "/docs"]) {
    const page = await newPage(t);
    const response = await page.goto(gateway.url + route);
    assert.doesNotMatch(response.headers()["content-security-policy"], /unsafe|\*|data:|https?:/, route);
    await page.evaluate(async (url) => {
      window.violated = new Set();
      addEventListener("securitypolicyviolation", (event) => window.violated.add(event.effectiveDirective));
      const tries = [
        () => (document.body.innerHTML = "<b>markup</b>"),
        () => document.body.appendChild(document.createElement("script")).append("window.ran = true"),
        () => document.body.setAttribute("style", "color: red"),
        () => (new Image().src = url),
        () => fetch(url),
      ];
      await Promise.allSettled(tries.map(async (attempt) => attempt()));
    }, `${site.url}/ok`);
    const expected = ["require-trusted-types-for", "style-src-attr", "img-src", "connect-src"];
    await eventually(`refusals on ${route}`, () =>
      page.evaluate((all) => all.every((directive) => window.violated.has(directive)), expected),
    );
    assert.equal(await page.evaluate(() => window.ran), undefined, route);
  }
  assert.deepEqual(site.requests, []);
});

test("the public address serves the portal, but neither the console nor the API", async (t) => {
  const address = await freeAddress();
  const origin = `http://${address}`;
  const gateway = await startGateway(t, "--public-listen", address, "--public-url", origin);
  const page = await newPage(t);
  await page.goto(await gateway.addPortal("acme"));
  await titled(page, "Endpoints");
  assert.equal(new URL(page.url()).origin, origin);
  assert.deepEqual(page.faults, []);

  const headers = { Authorization: `Bearer ${gateway.adminKey}` };
  const statusOf = async (route) => (await fetch(origin + route, { headers })).status;
  for (const route of ["/", "/ui", "/docs", "/openapi.json", "/metrics", "/endpoints", "/keys"])
    assert.equal(await statusOf(route), 404, route);
  assert.equal(await statusOf("/portal/api/endpoints"), 401);
});
