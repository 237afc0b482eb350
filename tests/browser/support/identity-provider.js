// A real OpenID provider on loopback, which signs in whoever the test names.

import { createHmac, createPublicKey, generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const CLIENT = { client_id: "hookgate", client_secret: "a secret of the client" };
const newKey = () => generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
const privateKey = newKey();

const encoded = (json) => Buffer.from(JSON.stringify(json)).toString("base64url");
const decoded = (part) => JSON.parse(Buffer.from(part, "base64url"));

/** Ways to sign a token, each with the name of its algorithm. Only the first is the provider's. */
const SIGNERS = {
  provider: ["RS256", (text) => sign("sha256", text, privateKey)],
  stranger: ["RS256", (text) => sign("sha256", text, newKey())],
  otherAlgorithm: ["RS512", (text) => sign("sha512", text, privateKey)],
  nobody: ["none", () => Buffer.alloc(0)],
  publicKey: [
    "HS256",
    (text) =>
      createHmac("sha256", createPublicKey(privateKey).export({ format: "pem", type: "spki" }))
        .update(text)
        .digest(),
  ],
};

/** The token with other claims, signed again. */
function reissued(token, { signedBy = "provider", typ, ...changes }) {
  const [[head, payload], [alg, signature]] = [token.split("."), SIGNERS[signedBy]];
  const signed = `${encoded({ ...decoded(head), alg, typ })}.${encoded({ ...decoded(payload), ...changes })}`;
  return `${signed}.${signature(Buffer.from(signed)).toString("base64url")}`;
}

/** Set `next.person` to choose who signs in, and `next.claims` to spoil their ID token, as `reissued` does. */
export async function startIdentityProvider(t, consoleUrl) {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const next = { person: null, claims: null };
  const provider = new Provider(issuer, {
    clients: [{ ...CLIENT, redirect_uris: [`${consoleUrl}/ui/sso/callback`] }],
    jwks: {
      keys: [
        { ...privateKey.export({ format: "jwk" }), alg: "RS256" },
        // Without a key for it, the provider would not offer RS512.
        { ...newKey().export({ format: "jwk" }), alg: "RS512" },
      ],
    },
    enabledJWA: { idTokenSigningAlgValues: ["RS256", "RS512", "HS256"] },
    cookies: { keys: ["a key for cookies"] },
    claims: { openid: ["sub", "email", "groups"] },
    features: { devInteractions: { enabled: false } },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_, accountId) => ({ accountId, claims: () => next.person }),
  });
  provider.use(async (context, proceed) => {
    if (context.path.startsWith("/interaction/")) {
      const accountId = next.person.sub;
      const grant = new provider.Grant({ accountId, clientId: CLIENT.client_id });
      grant.addOIDCScope("openid profile email");
      const result = { login: { accountId }, consent: { grantId: await grant.save() } };
      return context.redirect(await provider.interactionResult(context.req, context.res, result));
    }
    await proceed();
    // As providers written in Java do, it publishes its modulus with a zero in front.
    if (context.path === "/jwks") {
      const padded = (n) => Buffer.concat([Buffer.of(0), Buffer.from(n, "base64url")]).toString("base64url");
      context.body = { keys: context.body.keys.map((key) => ({ ...key, n: padded(key.n) })) };
    }
    if (next.claims && context.body?.id_token)
      context.body.id_token = reissued(context.body.id_token, next.claims);
  });
  server.on("request", provider.callback());
  const flags = [
    "--oidc-issuer",
    issuer,
    "--oidc-client-id",
    CLIENT.client_id,
    "--oidc-client-secret",
    CLIENT.client_secret,
  ];
  return { flags, next };
}
