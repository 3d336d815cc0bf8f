const run = require("./run.cjs");

const statuses = { passed: "passed", failed: "failed" };

function testOf(file, result) {
  const titles = result ? [...result.ancestorTitles, result.title] : [];
  return { file: run.relative(file.path), titles, project: file.context.config.displayName?.name };
}

const keyOf = (file, suffix) => `${file.context.config.id} ${file.path} ${suffix}`;

module.exports = class Reporter {
  // The number of results that came from each file while it ran.
  counts = new Map();

  onRunStart() {
    this.log = new run.Log("jest");
  }

  onTestFileStart(file) {
    this.log.start(keyOf(file, "running"), testOf(file));
  }

  onTestCaseStart(file, started) {
    this.log.start(keyOf(file, "running"), testOf(file, started));
  }

  onTestCaseResult(file, result) {
    const count = this.counts.get(file.path) ?? 0;
    this.counts.set(file.path, count + 1);
    this.finish(keyOf(file, count), file, result);
    this.log.start(keyOf(file, "running"), testOf(file));
  }

  // The file's own list has the skipped tests too, and replaces the results that came one by one.
  onTestFileResult(file, { testResults, testExecError, failureMessage }) {
    const count = this.counts.get(file.path) ?? 0;
    this.counts.delete(file.path);
    this.log.drop(keyOf(file, "running"));
    for (let i = 0; i < count && testResults.length > 0; i++) {
      this.log.drop(keyOf(file, i));
    }
    testResults.forEach((result, i) => this.finish(keyOf(file, `final ${i}`), file, result));
    if (testExecError) {
      // A page of general advice comes before the details of a syntax error.
      const message = run.describe(testExecError).replace(/^[^]*Jest failed to parse a file[^]*?Details:/, "").trim() || failureMessage;
      const hasRun = count > 0 || testResults.length > 0 || /child process|worker process/.test(message);
      this.log.finish(keyOf(file, "file"), testOf(file), hasRun ? "failed" : "not built", message);
    }
  }

  finish(key, file, result) {
    const message = result.failureMessages.map((stack) => run.describe({ message: "", stack })).join("\n");
    const status = result.failing && result.status === "passed" ? "skipped" : statuses[result.status];
    this.log.finish(key, testOf(file, result), status ?? "skipped", message);
  }

  onRunComplete() {
    this.log?.end();
  }
};
