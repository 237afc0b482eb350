import js from "@eslint/js";
import globals from "globals";

const pages = "crates/hookgate/ui/**/*.js";
const parsesMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Payloads are untrusted: build nodes with h() instead.",
}));

export default [
  { ignores: ["target/", "**/.venv/"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "prefer-const": "error" } },
  { ignores: [pages], languageOptions: { globals: globals.node } },
  { files: [pages, "tests/browser/**/*.js"], languageOptions: { globals: globals.browser } },
  { files: [pages], rules: { "no-restricted-properties": ["error", ...parsesMarkup] } },
];
