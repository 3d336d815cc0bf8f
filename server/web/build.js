// Builds the modeller, gzipped, into the folder that the Go package server/modeller embeds.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import process from "node:process";
import { gzipSync } from "node:zlib";

import { build } from "esbuild";

const here = import.meta.dirname;
const built = path.join(here, "../modeller/built");
const go = (...args) => execFileSync("go", args, { cwd: here, env: { ...process.env, GOOS: "js", GOARCH: "wasm" }, stdio: ["ignore", "pipe", "inherit"] });

/** Has the editors' markup take its styles by script, so that the page's policy can forbid inline ones. */
const strictMarkup = {
  name: "strict-markup",
  setup({ onResolve, onLoad, resolve }) {
    onResolve({ filter: /^min-dom$/, namespace: "file" }, async ({ kind, resolveDir, pluginData }) =>
      pluginData ? undefined : { path: (await resolve("min-dom", { kind, resolveDir, pluginData: true })).path, namespace: "strict" });
    onLoad({ filter: /./, namespace: "strict" }, ({ path: original }) => ({
      resolveDir: here,
      contents: `import { domify as parse } from ${JSON.stringify(original)};
        import { styledByScript } from "./src/editors/strict";
        export * from ${JSON.stringify(original)};
        export const domify = styledByScript(parse);`,
    }));
  },
};

const { outputFiles, metafile } = await build({
  absWorkingDir: here,
  entryPoints: { modeller: "src/main.tsx", worker: "src/engine/worker.ts" },
  outdir: built,
  write: false,
  metafile: true,
  bundle: true,
  splitting: true,
  minify: true,
  format: "esm",
  target: "es2022",
  mainFields: ["browser", "module", "main"],
  define: { global: "globalThis", "process.env.NODE_ENV": '"production"' },
  alias: { "go-runtime": path.join(go("env", "GOROOT").toString().trim(), "lib/wasm/wasm_exec.js") },
  loader: { ".eot": "empty", ".svg": "empty", ".bpmn": "text", ".cmmn": "text", ".dmn": "text", ".yaml": "text" },
  plugins: [strictMarkup],
});

/** The notices that the bundled libraries' licences ask to be passed on. */
function licences() {
  const folders = new Set(Object.keys(metafile.inputs).flatMap((input) => /^node_modules\/(.*node_modules\/)?(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  return [...folders].sort().map((folder) => {
    const read = (name) => readFileSync(path.join(here, folder, name), "utf8");
    const { name, version, license } = JSON.parse(read("package.json"));
    const file = readdirSync(path.join(here, folder)).find((each) => /^licen[sc]e/i.test(each));
    return `${name} ${version}\n\n${file ? read(file) : license}`;
  }).join(`\n${"-".repeat(80)}\n`);
}

// Without inlining it is much smaller.
const wasm = path.join(here, "node_modules/.cache/engines.wasm"); // kept, so that Go links it only when it has changed
go("build", "-gcflags=all=-l", "-ldflags=-s -w", "-buildvcs=false", "-o", wasm, "../modeller/wasm");

for (const name of readdirSync(built).filter((name) => name.endsWith(".gz"))) rmSync(path.join(built, name));
for (const file of [...outputFiles, { path: wasm, contents: readFileSync(wasm) }, { path: "licences.txt", contents: licences() }]) {
  writeFileSync(path.join(built, `${path.basename(file.path)}.gz`), gzipSync(file.contents, { level: 9 }));
}
