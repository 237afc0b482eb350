import js from "@eslint/js";
import globals from "globals";

const pages = "crates/hookgate/ui/**/*.js";
/** QuickJS evaluates this, so it has neither Node's globals nor a browser's. */
const engine = "crates/gateway/src/transform/run.js";
const parsesMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Payloads are untrusted: build nodes with h() instead.",
}));

export default [
  { ignores: ["target/", "**/.venv/"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "prefer-const": "error" } },
  { files: [engine], languageOptions: { sourceType: "script" } },
  { ignores: [pages, engine], languageOptions: { globals: globals.node } },
  { files: [pages, "tests/browser/**/*.js"], languageOptions: { globals: globals.browser } },
  { files: [pages], rules: { "no-restricted-properties": ["error", ...parsesMarkup] } },
];
