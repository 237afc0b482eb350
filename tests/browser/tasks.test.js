import assert from "node:assert/strict";
import { test } from "node:test";
import { follow, press, sees, signIn, submit, titled } from "./support/browser.js";
import { startGateway } from "./support/gateway.js";

test("a long operation shows its progress in its dialog, and then among the tasks", async (t) => {
  const gateway = await startGateway(t);
  await gateway.call("POST", "/messages", { event_type: "missed", data: {} });
  await gateway.call("POST", "/endpoints", { id: "shop", url: "http://127.0.0.1:9/", paused: true });
  const page = await signIn(t, gateway);
  await follow(page, "Endpoints");
  await page.locator("tbody a").click();
  await titled(page, "shop");

  // The real task ends at once, so the page is told for a while that it is still running.
  let isRunning = true;
  await page.route("**/tasks/task_*", async (route) => {
    const task = await (await route.fetch()).json();
    await route.fulfill({ json: isRunning ? { ...task, status: "running", done: 500 } : task });
  });
  await press(page, "Recover");
  await submit(page, "Recover");
  await sees(page.getByRole("dialog"), "500 queued so far");
  isRunning = false;
  await sees(page, "1 delivery queued");

  await follow(page, "Tasks");
  await sees(page.getByRole("row", { name: "Recovery" }), "finished");
  await sees(page.getByRole("row", { name: "Recovery" }), "1 queued");
  assert.deepEqual(page.faults, []);
});
