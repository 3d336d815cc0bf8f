// Keeps the selected files, of those that Jest would have run.
const run = require("./run.cjs");

module.exports = class Sequencer {
  sort(files) {
    return files.filter((file) => run.wantedIn(run.relative(file.path)));
  }

  allFailedTests(files) {
    return files;
  }

  cacheResults() {}
};
