import js from "@eslint/js";
import globals from "globals";

// Users' text must stay text, so nothing may parse markup.
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }));

export default [
    { ignores: ["build/"] },
    js.configs.recommended,
    {
        files: ["client/web/**", "client/engines/**", "tests/web/**"],
        languageOptions: { globals: globals.browser },
        rules: { "no-restricted-properties": ["error", ...markup] },
    },
];
