import js from "@eslint/js";

const globals = { URL: "readonly", console: "readonly", fetch: "readonly", process: "readonly" };

export default [
  { ignores: ["build*/"] },
  js.configs.recommended,
  { languageOptions: { globals }, rules: { eqeqeq: "error", "prefer-const": "error" } },
];
