// Listens to Mocha's runner, which leaves the project's own reporter in place.
const run = require("./run.cjs");

const attached = new WeakSet();
const logs = new WeakMap();

// Returns the log of a Mocha instance, or undefined if a test made the instance.
function logOf(mocha) {
  if (!logs.has(mocha) && !run.isBusy()) {
    logs.set(mocha, new run.Log("mocha"));
  }
  return logs.get(mocha);
}

function testOf(runnable) {
  const file = runnable.file ?? runnable.parent?.file;
  return { file: file ? run.relative(file) : "", titles: runnable.titlePath(), name: runnable.type === "hook" ? "" : runnable.title };
}

function describe(error) {
  const text = run.describe(error);
  if (!error?.showDiff || error.code === "ERR_ASSERTION") {
    return text;
  }
  const { inspect } = require("node:util");
  return `${text}\nactual: ${inspect(error.actual)}\nexpected: ${inspect(error.expected)}`;
}

// Every file is loaded even so, since any of them may hold a root hook or a ".only".
function prepare(suite) {
  suite.bail(false);
  suite.tests = suite.tests.filter((test) => run.isSelected(testOf(test).file, test.titlePath()));
  suite.suites.forEach(prepare);
}

function listen(runner, suite, log) {
  let count = 0;
  const keys = new WeakMap();
  function finish(test, status, message) {
    // A test that has passed can still fail, as by calling done() twice.
    const key = keys.get(test) ?? String(count++);
    keys.set(test, key);
    log.drop("running");
    log.finish(key, testOf(test), status, message);
  }
  runner.prependListener("start", () => prepare(suite));
  runner.on("test", (test) => log.start("running", testOf(test)));
  runner.on("pass", (test) => finish(test, "passed"));
  runner.on("pending", (test) => finish(test, "skipped"));
  runner.prependListener("fail", (test, error) => finish(test, "failed", describe(error)));
  runner.once("end", () => log.end());
}

function attach(Mocha) {
  if (attached.has(Mocha)) {
    return;
  }
  attached.add(Mocha);
  const { loadFilesAsync, run: runTests } = Mocha.prototype;

  Mocha.prototype.loadFilesAsync = async function (...args) {
    const log = logOf(this);
    let loading = "";
    this.suite.on("pre-require", (context, file) => (loading = file));
    try {
      return await loadFilesAsync.apply(this, args);
    } catch (error) {
      log?.finish("load", { file: run.relative(loading), titles: [] }, "not built", run.describe(error));
      log?.end();
      throw error;
    }
  };

  Mocha.prototype.run = function (...args) {
    const log = logOf(this);
    if (!log) {
      return runTests.apply(this, args);
    }
    this.options.bail = false;
    this.options.failZero &&= !run.settings.selecting;
    const runner = runTests.apply(this, args);
    listen(runner, this.suite, log);
    return runner;
  };
}

module.exports = { attach };
