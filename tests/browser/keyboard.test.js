import assert from "node:assert/strict";
import { test } from "node:test";
import { hasStatus, sees, signIn, titled } from "./support/browser.js";
import { startGateway, startSite } from "./support/gateway.js";

const MAX_TABS = 60;
const hasFocus = (control) => control.evaluate((element) => element === document.activeElement);

const opened = (page) => page.getByRole("dialog").waitFor();

/** Presses Tab until the control has the focus, and shows that it has. */
async function tabTo(page, role, name) {
  const control = page.getByRole(role, { name, exact: role !== "img" }).last();
  for (let tabs = 0; !(await hasFocus(control)); tabs++) {
    assert.ok(tabs < MAX_TABS, `Tab never reaches ${name}`);
    await page.keyboard.press("Tab");
  }
  assert.equal(await control.evaluate((element) => getComputedStyle(element).outlineStyle), "solid", name);
  return control;
}

async function use(page, role, name) {
  const control = await tabTo(page, role, name);
  await page.keyboard.press("Enter");
  return control;
}

test("an endpoint is made and mended, and a dead letter replayed, with the keyboard alone", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  const page = await signIn(t, gateway);
  await use(page, "link", "Endpoints");
  await titled(page, "Endpoints");
  assert.ok(await hasFocus(page.locator("main")), "a new page takes the focus");

  const opener = await use(page, "button", "New endpoint");
  await opened(page);
  await page.keyboard.press("Escape");
  assert.ok(await hasFocus(opener), "a dialog gives the focus back");
  await page.keyboard.press("Enter");
  await opened(page);
  await page.keyboard.type(`${receiver.url}/typo\n`);
  await hasStatus(page, "healthy");
  await use(page, "button", "Done");

  const { deliveries } = await gateway.deliver({ event_type: "invoice.paid", data: {} });
  await hasStatus(page, "degraded");
  await use(page, "button", "Edit");
  await opened(page);
  await page.keyboard.press("Control+A");
  await page.keyboard.type(`${receiver.url}/ok\n`);
  await sees(page.locator(".heading"), `${receiver.url}/ok`);

  await page.keyboard.type(`/${deliveries[0].id}\n`);
  await titled(page, "Search");
  await use(page, "link", "invoice.paid");
  await use(page, "button", "Replay");
  await hasStatus(page, "succeeded");
  assert.deepEqual(page.faults, []);
});

test("the arrow keys read out a chart, and keep their place when it is drawn again", async (t) => {
  const [gateway, receiver] = [await startGateway(t), await startSite(t)];
  await gateway.call("POST", "/endpoints", { url: `${receiver.url}/ok` });
  const page = await signIn(t, gateway);
  const plot = await tabTo(page, "img", "Deliveries");
  await page.keyboard.press("ArrowLeft");
  const readOut = page.locator(".chart", { has: plot }).locator(".legend time");
  const time = await readOut.textContent();

  await gateway.deliver({ event_type: "x", data: {} });
  await sees(page, "100% of 1 attempt");
  assert.ok(await hasFocus(plot));
  assert.equal(await readOut.textContent(), time);
});

test("the tenant is switched with the keyboard: by a suggestion, or by part of its name", async (t) => {
  const gateway = await startGateway(t);
  await gateway.call("POST", "/tenants", { id: "acme" });
  await gateway.call("POST", "/tenants", { id: "c-42", name: "Globex" });
  const page = await signIn(t, gateway);
  const switcher = await tabTo(page, "combobox", "Tenant");
  await page.keyboard.press("ArrowDown");
  await page.getByRole("option", { name: "acme" }).waitFor();
  for (const key of ["ArrowUp", "Enter"]) await page.keyboard.press(key);
  await page.waitForURL(/tenant=acme$/);
  await switcher.fill("glob");
  await page.keyboard.press("Enter");
  await page.waitForURL(/tenant=c-42$/);
  await switcher.fill("left unfinished");
  await page.keyboard.press("Tab");
  assert.equal(await switcher.inputValue(), "c-42");
});
