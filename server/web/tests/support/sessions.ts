import { mkdir, writeFile } from "node:fs/promises";
import path from "node:path";

import type { Agent, Lockstep, View } from "./lockstep";

/** Writes a file into the workspace. */
export async function write(lockstep: Lockstep, name: string, text: string): Promise<void> {
  const file = path.join(lockstep.workspace, name);
  await mkdir(path.dirname(file), { recursive: true });
  await writeFile(file, text);
}

/** Runs a scenario, given line by line, on a model in the workspace with `lockstep test`, and throws if it fails. */
export async function expectScenarioPasses(lockstep: Lockstep, model: string, ...lines: string[]): Promise<void> {
  await write(lockstep, "saved.scenarios.yaml", [`model: ${model}\nscenarios:\n  - name: as it was saved`, ...lines].join("\n    "));
  await lockstep.run("test", "saved.scenarios.yaml").catch((error: unknown) => {
    const { stdout, stderr } = error as Record<"stdout" | "stderr", string>;
    throw new Error(stdout + stderr);
  });
}

/** A session, as its agent drives it. */
export class Run {
  private constructor(
    private readonly agent: Agent,
    public view: View,
  ) {}

  static async start(agent: Agent, workflow: string, goal: string, variables = {}): Promise<Run> {
    return new Run(agent, await agent("start_session", { workflow_id: workflow, goal, variables }));
  }

  get index(): string {
    return this.view.session_index;
  }

  async call(tool: string, args = {}): Promise<View> {
    this.view = await this.agent(tool, { session_index: this.index, ...args });
    return this.view;
  }

  /** Reports the first open activity as done, step by step unless `more` says otherwise. */
  async complete(outputs = {}, more = {}): Promise<View> {
    const activity = this.view.activities?.[0];
    const manifest = activity?.steps?.map(({ id }) => ({ step_id: id, output: "Done." }));
    await this.call("next_activity", { activity_handle: activity?.activity_handle, outputs, step_manifest: manifest, ...more });
    while (this.view.status === "checking") await this.call("get_activity", { wait: true });
    return this.view;
  }
}

const parser = (guard: string) => `exports.fields = (line) => ${guard}line.match(/[^,]+/g).map((field) => field.trim());\n`;

const test = `const assert = require("node:assert");
const { test } = require("node:test");
const { fields } = require("../parser.js");

test("an empty line has no fields", () => {
  assert.deepStrictEqual(fields(""), []);
});
`;

/** Takes the bundled bugfix workflow to a question, by way of a finding and a check that fails. */
export async function runUntilStuck(lockstep: Lockstep, agent: Agent): Promise<Run> {
  await write(lockstep, "parser.js", parser(""));
  await write(lockstep, "tests/parser.test.js", "");
  await write(lockstep, ".lockstep/config.yaml", "commands:\n  test: [node, --test]\n");
  await lockstep.run("trust", "--yes");
  const run = await Run.start(agent, "bugfix", "Stop the parser from crashing on an empty line", { bug: "An empty line crashes the parser." });
  await run.complete({ cause: "parser.js:1: match gives null for an empty line." });
  await write(lockstep, "tests/parser.test.js", test);
  await run.complete({ failure: "An empty line has no fields: TypeError" });

  const refused = (code: string) => run.complete({ summary: "Fixed." }).then(
    () => Promise.reject(new Error(`the call should be refused with ${code}`)),
    (error: unknown) => {
      if (!String(error).includes(code)) throw error;
    },
  );
  await write(lockstep, "tests/parser.test.js", "");
  await refused("FINDINGS_OPEN");
  await write(lockstep, "tests/parser.test.js", test);
  await write(lockstep, "parser.js", parser("line === null ? [] : "));
  await refused("CHECK_FAILED");
  await run.complete({}, { error: { code: "STUCK", message: "Should an empty line give no fields, or one empty field?" } });
  return run;
}

export function fixTheBug(lockstep: Lockstep): Promise<void> {
  return write(lockstep, "parser.js", parser('line === "" ? [] : '));
}
