// Logs node:test from inside each test file's process. A reporter cannot be added once Node has
// started, so this listens to the stream of events that reporters read.
/* global process */
const fs = require("node:fs");
const path = require("node:path");
const { Readable } = require("node:stream");
const run = require("./run.cjs");

const isPatternFlag = (arg) => arg.startsWith("--test-name-pattern");

function mainSource() {
  try {
    return fs.readFileSync(process.argv[1], "utf8");
  } catch {
    return "";
  }
}

function isAssertingScript() {
  const source = mainSource();
  return source.includes("assert") && !source.includes("node:test");
}

class Recorder {
  constructor() {
    this.log = new run.Log("node:test");
    this.file = run.relative(process.argv[1] ?? "");
    this.running = []; // by nesting: the tests that have begun
    this.reporting = []; // by nesting: the tests whose results are coming, which is in the order of the source
    this.count = 0;
    process.on("uncaughtExceptionMonitor", (error) => (this.uncaught ??= error));
    process.on("beforeExit", () => (this.ranToEnd = true));
    process.on("exit", (code) => this.exit(code));
  }

  // A parent is not what is in progress while its child is.
  dequeue({ name, nesting }) {
    this.running.length = nesting;
    this.running.push(name);
    this.log.start("running", { file: this.file, titles: [...this.running] });
  }

  complete({ name, nesting }) {
    if (this.running.length === nesting + 1 && this.running[nesting] === name) {
      this.log.drop("running");
    }
  }

  start({ name, nesting }) {
    this.reporting.length = nesting;
    this.reporting.push({ name, inside: [] });
  }

  result(data, passed) {
    this.complete(data);
    const error = data.details?.error;
    const parents = this.reporting.slice(0, data.nesting).filter(Boolean);
    const test = { file: this.file, titles: [...parents.map(({ name }) => name), data.name] };
    const isSuite = data.details?.type === "suite";
    if (isSuite && (passed || error?.failureType === "subtestsFailed")) {
      return;
    }
    const verdict = passed ? "passed" : "failed";
    const isMarked = [data.skip, data.todo, data.expectFailure].some((mark) => mark !== undefined && mark !== false);
    const result = { key: String(this.count++), test, status: isMarked ? "skipped" : verdict, message: run.describe(error?.cause ?? error) };
    this.hasFailed ||= result.status === "failed";
    if (isSuite) {
      test.name = "";
    } else {
      // Only now is it known that the results inside this one were subtests.
      for (const subtest of this.reporting[data.nesting]?.inside ?? []) {
        this.log.finish(subtest.key, { ...subtest.test, name: data.name, isCase: true, isSubtest: true }, subtest.status, subtest.message);
      }
    }
    parents.forEach(({ inside }) => inside.push(result));
    this.log.finish(result.key, test, result.status, result.message);
  }

  exit(code) {
    const file = { file: this.file, titles: [] };
    // A script that only asserts is itself one test.
    const isScript = this.count === 0 && this.running.length === 0 && isAssertingScript();
    if (code === 0 && isScript && this.ranToEnd) {
      this.log.finish("file", file, "passed");
    } else if (code !== 0 && !this.hasFailed && (this.count > 0 || this.running.length === 0)) {
      const message = this.uncaught ? run.describe(this.uncaught) : `the file's process exited with status ${code}`;
      const hasRun = this.count > 0 || (isScript && this.uncaught?.code === "ERR_ASSERTION");
      this.log.finish("file", file, hasRun ? "failed" : "not built", message);
    }
    this.log.end();
  }

  event(type, data) {
    if (type === "test:dequeue") this.dequeue(data);
    if (type === "test:complete") this.complete(data);
    // Newer versions never complete a test that a filter left out. The file's plan comes when none is running.
    if (type === "test:plan" && data.nesting === 0) this.log.drop("running");
    if (type === "test:start") this.start(data);
    if (type === "test:pass") this.result(data, true);
    if (type === "test:fail") this.result(data, false);
  }
}

// Returns the flag that selects tests in this file, or undefined if the whole file has to run.
function patternFlag(wanted) {
  const pattern = run.titlePattern([wanted]);
  const hasOwnPattern = [...process.execArgv, ...(process.env.NODE_OPTIONS ?? "").split(" ")].some(isPatternFlag);
  // A pattern would also filter the subtests of a selected test, and miss a subtest whose parent it does not name.
  const hasSubtests = /\w\.test\(/.test(mainSource());
  return pattern && !hasOwnPattern && !hasSubtests ? `--test-name-pattern=/${pattern}/` : undefined;
}

// Ends this process if its file is not selected. A pattern can only be given to a new process.
function select() {
  const wanted = run.wantedIn(run.relative(process.argv[1]));
  if (!wanted) {
    new run.Log("node:test").end();
    process.exit(0);
  }
  const flag = patternFlag(wanted);
  if (flag) {
    const args = [...process.execArgv, flag, ...process.argv.slice(1)];
    const child = require("node:child_process").spawnSync(process.execPath, args, { stdio: "inherit" });
    if (!child.error) {
      process.exit(child.status ?? 1);
    }
  }
}

function watch() {
  let recorder;
  let startsFiles = false;
  if (process.env.NODE_TEST_CONTEXT && fs.existsSync(process.argv[1] ?? "")) {
    if (run.settings.selecting) {
      select();
    }
    recorder = new Recorder();
  }
  Readable.prototype.emit = function (...args) {
    const [type, data] = args;
    if (typeof type === "string" && type.startsWith("test:") && typeof data?.nesting === "number") {
      // The process that starts the files repeats their events. Its own tests are named after the files.
      startsFiles ||= !recorder && (run.isBusy() || process.execArgv.includes("--test") || path.resolve(data.name ?? "") === data.file);
      if (!startsFiles) {
        recorder ??= new Recorder();
        recorder.event(type, data);
      }
    }
    return Object.getPrototypeOf(Readable.prototype).emit.apply(this, args);
  };
}

module.exports = { watch };
