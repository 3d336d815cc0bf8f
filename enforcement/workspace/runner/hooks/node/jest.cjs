// Adds a reporter to Jest's resolved configuration, which leaves the project's own reporters in place.
const run = require("./run.cjs");

function withSelection(config) {
  const narrowed = { ...config, passWithNoTests: true, coverageThreshold: undefined };
  if (!config.shard) {
    narrowed.testSequencer = require.resolve("./jest-sequencer.cjs");
  }
  const pattern = run.titlePattern(Object.values(run.settings.selected));
  if (pattern) {
    narrowed.testNamePattern = run.both(config.testNamePattern ?? "", pattern);
  }
  return narrowed;
}

function withReporter(config) {
  const reporters = [...(config.reporters ?? [["default", {}]]), [require.resolve("./jest-reporter.cjs"), {}]];
  const changed = { ...config, reporters, bail: 0 };
  return Object.freeze(run.settings.selecting ? withSelection(changed) : changed);
}

function wrapConfig(jestConfig) {
  async function readConfigs(...args) {
    const read = await jestConfig.readConfigs(...args);
    return run.isBusy() ? read : { ...read, globalConfig: withReporter(read.globalConfig) };
  }
  return Object.create(jestConfig, { readConfigs: { value: readConfigs } });
}

module.exports = { wrapConfig };
