// Vitest takes a reporter from a module's default export.
import { createRequire } from "node:module";

export default createRequire(import.meta.url)("./vitest.cjs").Reporter;
