// Adds a reporter to Vitest's command line.
/* global __dirname, process */
const { createRequire } = require("node:module");
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const run = require("./run.cjs");

let addedDefault = false;

function addReporter() {
  const args = process.argv.slice(2);
  if (["bench", "list", "init"].includes(args[0])) {
    return;
  }
  addedDefault = !args.some((arg) => arg.startsWith("--reporter"));
  const added = [...(addedDefault ? ["--reporter=default"] : []), `--reporter=${path.join(__dirname, "vitest-reporter.mjs")}`];
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);
}

// Reporters on the command line replace those of the project's configuration. This brings them back.
async function restoreReporters(vitest) {
  const configured = [(vitest.vite ?? vitest.server).config.test?.reporters ?? []].flat().map((entry) => [entry].flat());
  if (!addedDefault || configured.length === 0) {
    return;
  }
  const builtIn = createRequire(fs.realpathSync(process.argv[1])).resolve("vitest/reporters");
  const { ReportersMap } = await import(pathToFileURL(builtIn));
  const load = async (name) => ReportersMap[name] ?? (await (vitest.import?.(name) ?? vitest.runner.executeId(name))).default;
  const others = configured.filter(([reporter]) => reporter !== "default");
  for (const [entry, options = {}] of others) {
    const reporter = typeof entry === "string" ? new (await load(entry))(options) : entry;
    await reporter.onInit?.(vitest);
    vitest.reporters.push(reporter);
  }
  if (others.length === configured.length) {
    vitest.reporters.shift();
  }
}

function select(vitest) {
  vitest.config.sequence.sequencer = class extends vitest.config.sequence.sequencer {
    async sort(files) {
      return super.sort(files.filter((file) => run.wantedIn(run.relative(file.moduleId ?? file[1]))));
    }
  };
  const pattern = run.titlePattern(Object.values(run.settings.selected));
  if (pattern) {
    const own = vitest.config.testNamePattern;
    vitest.configOverride.testNamePattern = new RegExp(run.both(own?.source ?? "", pattern), own?.flags);
  }
}

function testOf(task) {
  const titles = [];
  let isCase = false;
  let file = task;
  for (; !file.filepath; file = file.suite ?? file.file) {
    titles.unshift(file.name);
    isCase ||= Boolean(file.each);
  }
  return { file: run.relative(file.filepath), titles, project: file.projectName, name: task.tasks ? "" : task.name, isCase };
}

function describe(error) {
  return [run.describe(error), error?.diff].filter(Boolean).join("\n");
}

class Reporter {
  count = 0;

  async onInit(vitest) {
    this.vitest = vitest;
    this.log = new run.Log("vitest");
    for (const { config } of [vitest, ...vitest.projects]) {
      config.bail = 0;
    }
    if (run.settings.selecting) {
      select(vitest);
    }
    // If this fails, the default reporter still prints the results.
    await restoreReporters(vitest).catch(() => {});
  }

  onTaskUpdate(updates) {
    for (const [id] of updates) {
      const task = this.vitest.state.idMap.get(id);
      if (task && !task.tasks) {
        this.record(task);
      }
    }
  }

  // Results come in no fixed order. At the end, all are recorded again in the order of the source.
  record(task) {
    const test = { ...testOf(task), order: this.count++ };
    const state = task.result?.state ?? task.mode;
    const message = (task.result?.errors ?? []).map(describe).join("\n");
    if (task.tasks) {
      task.tasks.forEach((child) => this.record(child));
      if (message) {
        this.log.finish(task.id, test, task.filepath && task.tasks.length === 0 ? "not built" : "failed", message);
      }
    } else if (state === "fail") {
      this.log.finish(task.id, test, "failed", message);
    } else if (state === "pass" && !task.fails) {
      this.log.finish(task.id, test, "passed");
    } else if (state !== "run" && state !== "queued") {
      this.log.finish(task.id, test, "skipped");
    } else if (task.result) {
      this.log.start(task.id, test);
    }
  }

  // Vitest 4 calls only the first of these two, and Vitest 2 only the second.
  onTestRunEnd() {
    this.onFinished();
  }

  onFinished() {
    if (this.hasEnded) {
      return;
    }
    this.hasEnded = true;
    this.vitest.state.getFiles().forEach((file) => this.record(file));
    const errors = this.vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : this.vitest.state.getUnhandledErrors();
    if (errors.length > 0) {
      const test = { file: run.relative(this.vitest.config.root), titles: ["errors outside tests"], name: "", isAnywhere: true };
      this.log.finish("unhandled", test, "failed", errors.map(describe).join("\n"));
    } else if (run.settings.selecting && this.count === 0) {
      process.on("exit", () => (process.exitCode = 0));
    }
    this.log.end();
  }
}

module.exports = { Reporter, addReporter };
