import { execFile } from "node:child_process";
import { cp, mkdir, readdir, readFile } from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";

import type { Project, Tested } from "../../src/engine/topics";
import { repository } from "../support/lockstep";
import { Modeller } from "../support/modeller";
import { expect, test } from "../support/test";

const run = (program: string, args: string[], env = {}) => promisify(execFile)(program, args, { cwd: repository, env: { ...process.env, ...env }, maxBuffer: 1 << 30 });

/** A scenario file, with all that lies in its folder and in its model's. */
async function projectOf(root: string, main: string): Promise<Project> {
  const model = /^model: *(.*)$/m.exec(await readFile(path.join(root, main), "utf8"))?.[1] ?? "";
  const files: Record<string, string> = {};
  for (const folder of new Set([path.dirname(main), path.dirname(path.join(path.dirname(main), model))])) {
    for (const name of await readdir(path.join(root, folder), { recursive: true })) {
      if (/\.(bpmn|cmmn|dmn|yaml|md)$/.test(name)) files[path.join(folder, name)] = await readFile(path.join(root, folder, name), "utf8");
    }
  }
  return { main, files };
}

test("the browser's engines give the same rows as the native ones on every scenario", async ({ page, lockstep }) => {
  test.slow();
  // The scenarios of the CMMN engine are written in Go.
  const stories = path.join(lockstep.workspace, "stories");
  await mkdir(stories);
  await run("go", ["test", "./workflows/cmmn", "-skip", "Random|Corpus"], { LOCKSTEP_STORIES: stories });
  // Two scenario files are for models that a command makes.
  const imported = "workflows/importer/testdata/publish.scenarios.yaml";
  const starter = "workflows/library/starter/workflow.scenarios.yaml";
  await lockstep.run("import", path.join(repository, path.dirname(imported), "library/publish"), "--out", "imported");
  await cp(path.join(repository, imported), path.join(lockstep.workspace, "imported/publish.scenarios.yaml"));
  await lockstep.run("new", "fresh");
  const inGit = (await run("git", ["ls-files", "*.scenarios.yaml"])).stdout.trim().split("\n");
  const projects = await Promise.all([
    projectOf(lockstep.workspace, "imported/publish.scenarios.yaml"),
    projectOf(lockstep.workspace, ".lockstep/workflows/fresh/fresh.scenarios.yaml"),
    ...inGit.filter((name) => name !== imported && name !== starter).map((name) => projectOf(repository, name)),
    ...(await readdir(stories)).map((name) => projectOf(stories, `${name}/story.scenarios.yaml`)),
  ]);
  expect(projects.length).toBeGreaterThan(inGit.length);
  const questions = projects.map((project) => JSON.stringify(project));

  const nativeRun = run("go", ["run", "./server/modeller/wasmapi/testdata/native"]);
  nativeRun.child.stdin?.end(JSON.stringify(questions.map((question) => ({ topic: "test", question }))));
  await Modeller.visit(page, lockstep);
  const inBrowser = await page.evaluate(async (all) => {
    const worker = new Worker("/modeller/worker.js", { type: "module" });
    const answers: string[] = [];
    for (const question of all) {
      worker.postMessage(["test", question]);
      const { data } = await new Promise<MessageEvent<{ answer?: string }>>((resolve) => (worker.onmessage = resolve));
      answers.push(data.answer ?? JSON.stringify(data));
    }
    return answers;
  }, questions);
  const native = JSON.parse((await nativeRun).stdout) as string[];

  let scenarios = 0;
  let rows = 0;
  for (const [i, { main }] of projects.entries()) {
    const { result, error } = JSON.parse(native[i] ?? "") as { result: Tested; error?: string };
    expect.soft(error, main).toBeUndefined();
    if (error) continue;
    expect.soft(result.passed, main).toBe(true);
    expect.soft(inBrowser[i] === native[i], `${main} gives the same bytes; in the browser, ${inBrowser[i]?.slice(0, 200) ?? ""}`).toBe(true);
    scenarios += result.rows.length;
    rows += result.rows.join("").split("\n").length - 1;
  }
  expect(rows).toBeGreaterThan(scenarios);
  console.log(`${scenarios} scenarios in ${projects.length} files: ${rows} rows, all the same`);
});

test("the WebAssembly is at most 5 MB compressed, and only the modeller loads it", async ({ page, lockstep }) => {
  const fetched: string[] = [];
  page.context().on("request", (request) => fetched.push(new URL(request.url()).pathname));
  await page.goto(await lockstep.link("/"));
  await page.waitForLoadState("load");
  expect(fetched.filter((name) => name.startsWith("/modeller"))).toEqual([]);

  await page.getByRole("link", { name: "Modeller" }).click();
  const [response] = await Promise.all([page.context().waitForEvent("response", (each) => each.url().endsWith(".wasm")), page.getByRole("tab", { name: "FEEL" }).click()]);
  await expect(page.getByRole("status", { name: "Result" })).toHaveText('"review"');
  const headers = await response.allHeaders();
  const size = Number(headers["content-length"]);
  console.log(`engines.wasm: ${size} bytes, gzipped`);
  expect(headers["content-encoding"]).toBe("gzip");
  expect(size).toBeLessThanOrEqual(5_000_000);
});
