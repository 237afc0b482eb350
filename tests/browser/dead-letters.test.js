// Bulk actions work on what the filters on screen match, and say what that is.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { follow, newPage, press, sees, signIn, submit, visit } from "./support/browser.js";
import { startGateway, startSite } from "./support/gateway.js";

/** The tenant acme, with two dead letters for each of the endpoints a and b. */
async function withDeadLetters(t) {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const link = await gateway.addPortal("acme");
  const call = (method, route, body) => gateway.call(method, route, body, "acme");
  for (const id of ["a", "b"]) await call("POST", "/endpoints", { id, url: receiver.url });
  const fail = () => gateway.deliver({ event_type: "x", data: {} }, "acme");
  await fail();
  await fail();
  const waiting = async () =>
    (await call("GET", "/dead-letters?replayed=false")).dead_letters
      .map((letter) => letter.endpoint_id)
      .sort();
  return { gateway, receiver, link, call, fail, waiting };
}

test("Delete all uses a filter that was only typed, and spares letters that come later", async (t) => {
  const { gateway, fail, waiting } = await withDeadLetters(t);
  const page = await signIn(t, gateway);
  await visit(page, "/dead-letters?tenant=acme");
  await page.getByLabel("Endpoint id").fill("a");
  await follow(page, "Day");
  await page.locator("tbody tr").nth(2).waitFor({ state: "detached" });
  await page.getByLabel("Endpoint id").fill(" b ");
  await press(page, "Delete all");
  const dialog = page.getByRole("dialog", { name: "Delete 2 dead letters?" });
  assert.match(await dialog.innerText(), /Tenant acme[^]*Endpoint\s+b\s+Failed\s+Since/);
  await fail();
  await submit(page, "Delete all");
  await sees(page, "2 dead letters deleted");
  assert.deepEqual(await waiting(), ["a", "a", "a", "b"]);
  assert.deepEqual(page.faults, []);
});

test("in the portal, Export and Replay all use a filter that was only typed", async (t) => {
  const { receiver, link, call, waiting } = await withDeadLetters(t);
  await call("PATCH", "/endpoints/b", { url: `${receiver.url}/ok` });
  const page = await newPage(t);
  await page.goto(link);
  await follow(page, "Dead letters");
  await page.getByLabel("Endpoint id").fill("a");
  const [file] = await Promise.all([page.waitForEvent("download"), press(page, "Export")]);
  const lines = (await readFile(await file.path(), "utf8")).trim().split("\n");
  assert.deepEqual(
    lines.map((line) => JSON.parse(line).endpoint_id),
    ["a", "a"],
  );

  await page.locator("tbody tr").nth(2).waitFor({ state: "detached" });
  await page.getByLabel("Endpoint id").fill("b");
  await press(page, "Replay all");
  await sees(page.getByRole("dialog"), "Replay 2 dead letters?");
  await submit(page, "Replay all");
  await sees(page, "2 dead letters queued");
  assert.deepEqual(await waiting(), ["a", "a"]);
  assert.deepEqual(page.faults, []);
});

test("an action that matches nothing says so, and why", async (t) => {
  const { gateway, receiver, call, waiting } = await withDeadLetters(t);
  const page = await signIn(t, gateway);
  await visit(page, "/dead-letters?tenant=acme");
  await page.getByLabel("Endpoint id").fill("typo");
  await press(page, "Delete all");
  await sees(page.getByRole("dialog", { name: "Nothing matches" }), "typo");

  await call("DELETE", "/endpoints/a");
  await visit(page, "/dead-letters?tenant=acme&endpoint_id=a");
  await press(page, "Replay all");
  await submit(page, "Replay all");
  await sees(page.getByRole("alert"), "Their endpoints are inactive");
  await call("POST", "/endpoints", { id: "c", url: receiver.url, events: ["other"] });
  await visit(page, "/endpoints/c?tenant=acme");
  await press(page, "Recover");
  await submit(page, "Recover");
  await sees(page.getByRole("alert"), "Nothing matched");
  assert.equal((await waiting()).length, 4);
});
