// Reads `{provider, secret, webhooks}` as JSON, and prints what that provider's own library makes
// of each webhook.

import { createRequire } from "node:module";
import { json } from "node:stream/consumers";

/** @typedef {{headers: Record<string, string>, body: string}} Webhook */

/** @type {Record<string, (secret: string, webhook: Webhook) => Promise<boolean>>} */
const verifiers = {
  async GitHub(secret, { headers, body }) {
    const { verify } = await import("@octokit/webhooks-methods");
    return verify(secret, body, headers["x-hub-signature-256"]);
  },

  async Shopify(secret, { headers, body }) {
    // `.ci/run` installs it there.
    const load = createRequire(new URL("../../../target/ci/shopify/", import.meta.url));
    load("@shopify/shopify-api/adapters/web-api");
    const { ApiVersion, LogSeverity, shopifyApi } = load("@shopify/shopify-api");
    const shopify = shopifyApi({
      apiKey: "unused",
      apiSecretKey: secret,
      apiVersion: ApiVersion.January26,
      hostName: "127.0.0.1",
      isEmbeddedApp: false,
      logger: { level: LogSeverity.Error },
    });
    const rawRequest = new Request("http://127.0.0.1/hook", { method: "POST", headers });
    return (await shopify.webhooks.validate({ rawBody: body, rawRequest })).valid;
  },
};

const { provider, secret, webhooks } = /** @type {{provider: string, secret: string, webhooks: Webhook[]}} */ (
  await json(process.stdin)
);
console.log(JSON.stringify(await Promise.all(webhooks.map((webhook) => verifiers[provider](secret, webhook)))));
