// What the hooks of all Node runners share: the run's settings, its selection, and the log of events.
/* global __dirname, process */
const fs = require("node:fs");
const path = require("node:path");

const folder = path.dirname(__dirname);
const settings = JSON.parse(fs.readFileSync(path.join(folder, "settings.json"), "utf8"));
const maxMessageLength = 32000;
// Stands for the workspace's path in a test's name, so that the name selects the test in any copy.
const topMark = "${top}";
let busy = false;

// The shim for node takes itself off the PATH, but a package script may still need it.
function keepShimOnPath() {
  const shim = settings.added.find(({ entry }) => entry.endsWith("lockstep-shims-node"));
  if (shim && process.env.PATH && !process.env.PATH.includes(shim.entry)) {
    process.env.PATH = shim.entry + shim.separator + process.env.PATH;
  }
}

// Takes the run out of the environment, so that a runner which a test starts is left alone. Returns a function that undoes it.
function withdraw() {
  const before = settings.added.map(({ variable }) => [variable, process.env[variable]]);
  for (const { variable, entry, separator } of settings.added) {
    const value = process.env[variable];
    if (value === entry) {
      delete process.env[variable];
    } else if (value) {
      process.env[variable] = value.replaceAll(entry + separator, "").replaceAll(separator + entry, "");
    }
  }
  return () => Object.assign(process.env, Object.fromEntries(before.filter(([, value]) => value)));
}

function relative(file) {
  let real = file;
  try {
    real = fs.realpathSync(file);
  } catch {
    // A virtual file keeps its name.
  }
  return path.relative(settings.top, real).replaceAll("\\", "/");
}

const stem = (file) => path.basename(file).replace(/\.[^.]+$/, "");

// Returns what is selected in a file, or undefined. A compiled test stands for the TypeScript file of its name.
function wantedIn(file) {
  if (Object.hasOwn(settings.selected, file)) {
    return settings.selected[file];
  }
  const isSource = (other) => /\.[cm]?tsx?$/.test(other) && stem(other) === stem(file);
  return /\.[cm]?js$/.test(file) ? settings.selected[Object.keys(settings.selected).find(isSource)] : undefined;
}

const escape = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

// A declared title may have placeholders, which the runner or a template literal fills in.
const declaredPattern = (title) => title.split(/%[a-zA-Z#$%]|\$\{[^}]*\}|\$[\w.#]+/).map(escape).join("[^]*");

const reportedPattern = (name) => name.split(topMark).map(escape).join("[^]*") + "$";

// Returns the source of a regular expression for the full titles of the wanted tests, or "" if all are wanted.
function titlePattern(wanted) {
  if (wanted.length === 0 || wanted.some(({ all }) => all)) {
    return "";
  }
  const titles = wanted.flatMap(({ names, tests }) => [...names.map(declaredPattern), ...tests.map(({ name }) => reportedPattern(name))]);
  return `(?:^| )(?:${[...new Set(titles)].join("|")})(?: |$)`;
}

// Returns a pattern that matches what both do.
const both = (first, second) => `^(?=[^]*?(?:${first}))(?=[^]*?(?:${second}))`;

const matchers = new Map();

function isSelected(file, titles) {
  if (!settings.selecting) {
    return true;
  }
  if (!matchers.has(file)) {
    const wanted = wantedIn(file);
    matchers.set(file, wanted && new RegExp(titlePattern([wanted])));
  }
  return Boolean(matchers.get(file)?.test(titles.join(" ")));
}

// Returns an error's own text, with the stack frames that are in the project.
function describe(error) {
  const message = String(error?.message ?? error ?? "");
  const stack = typeof error?.stack === "string" ? error.stack : "";
  const text = stack.includes(message) ? stack : `${message}\n${stack}`;
  const isForeignFrame = (line) => /^\s+at /.test(line) && (!line.includes(settings.top) || line.includes("node_modules"));
  return text.split("\n").filter((line) => !isForeignFrame(line)).join("\n");
}

// The log of one invocation of a runner. A test is { file, titles }. It may also have a project, a name other than
// its last title, an order among tests of the same title, and the flags isCase, isSubtest and isAnywhere (in no one file).
class Log {
  constructor(runner) {
    busy = true;
    this.restoreEnvironment = withdraw();
    try {
      this.fd = fs.openSync(path.join(folder, "logs", `${runner.replace(":", "-")}-${process.pid}-${process.hrtime.bigint()}.jsonl`), "a");
    } catch {
      // The tests still run.
    }
    this.write({ kind: "begin", runner });
  }

  write(event) {
    try {
      fs.writeSync(this.fd, JSON.stringify(event) + "\n");
    } catch {
      // The reader sees that the log is cut off.
    }
  }

  writeTest(kind, key, { file, titles, project, name = titles.at(-1), isCase, order, isAnywhere }, status, message) {
    const id = (project ? `[${project}] ` : "") + [file, ...titles].filter(Boolean).join(" > ");
    const shortened = message?.slice(0, maxMessageLength);
    this.write({ kind, key, order, id, suite: file, path: isAnywhere ? "" : file, name: name?.replaceAll(settings.top, topMark), case: isCase, status, message: shortened });
  }

  start(key, test) {
    this.writeTest("start", key, test);
  }

  // A test that the selection left out is absent, not skipped.
  finish(key, test, status, message) {
    if (status === "skipped" && !test.isSubtest && !isSelected(test.file, test.titles)) {
      this.drop(key);
    } else {
      this.writeTest("finish", key, test, status, message);
    }
  }

  drop(key) {
    this.write({ kind: "drop", key });
  }

  end() {
    this.write({ kind: "end" });
    this.restoreEnvironment();
    busy = false;
  }
}

// A runner that starts while another one's log is open was started by a test.
const isBusy = () => busy;

module.exports = { Log, both, describe, isBusy, isSelected, keepShimOnPath, relative, settings, titlePattern, wantedIn };
