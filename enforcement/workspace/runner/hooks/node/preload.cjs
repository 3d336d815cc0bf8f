// Loaded into every Node process of a run, through NODE_OPTIONS. It does nothing until a test runner shows itself.
/* global process */
const Module = require("node:module");
const fs = require("node:fs");
const { isMainThread } = require("node:worker_threads");

function mainScript() {
  try {
    return fs.realpathSync(process.argv[1]).replaceAll("\\", "/");
  } catch {
    return "";
  }
}

// Jest and Mocha are recognised by what they load, since other tools start them as libraries.
function watchModules() {
  const load = Module._load;
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (request === "jest-config") {
      return require("./jest.cjs").wrapConfig(loaded);
    }
    if (/(^|\/)mocha(\.c?js)?$/.test(request) && loaded?.prototype?.loadFiles) {
      require("./mocha.cjs").attach(loaded);
    }
    return loaded;
  };
}

// Without --no-bail, "pnpm -r" stops at the first package that fails. Outside a recursive run, that flag would hide a failure.
function keepPnpmGoing() {
  const args = process.argv.slice(2);
  const flags = args.filter((arg) => arg !== "run");
  const script = flags.findIndex((arg, i) => !arg.startsWith("-") && !["--filter", "-F"].includes(flags[i - 1]));
  const recursive = flags.slice(0, script).some((arg) => arg === "-r" || arg === "--recursive");
  if (recursive && flags[script]?.startsWith("test") && !args.includes("--bail")) {
    process.argv.splice(2, 0, "--no-bail");
  }
}

if (isMainThread) {
  require("./run.cjs").keepShimOnPath();
  const script = mainScript();
  if (/\/vitest\/(vitest\.mjs|dist\/cli\.m?js)$/.test(script)) {
    require("./vitest.cjs").addReporter();
  } else if (/\/(pnpm\.[cm]?js|corepack\/dist\/pnpm\.js)$/.test(script)) {
    keepPnpmGoing();
  } else {
    watchModules();
    require("./node-test.cjs").watch();
  }
}
