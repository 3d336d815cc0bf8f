// Fails if the project's modules import each other in a cycle. Dynamic imports and imports of types count too.
import { readFileSync } from "node:fs";
import path from "node:path";
import process from "node:process";

import ts from "typescript";

const here = import.meta.dirname;
const { config } = ts.readConfigFile(path.join(here, "tsconfig.json"), ts.sys.readFile);
const { fileNames, options } = ts.parseJsonConfigFileContent(config, ts.sys, here);

/** Returns the project's own modules that a file imports. */
function importsOf(file) {
  const { importedFiles } = ts.preProcessFile(readFileSync(file, "utf8"));
  return importedFiles
    .map(({ fileName }) => ts.resolveModuleName(fileName, file, options, ts.sys).resolvedModule?.resolvedFileName)
    .filter((imported) => fileNames.includes(imported));
}

const checked = new Set();

/** Reports the cycles that can be reached from a file. The importers are the files on the way to it. */
function check(file, importers) {
  if (importers.includes(file)) {
    const cycle = [...importers.slice(importers.indexOf(file)), file];
    process.stderr.write(`Import cycle: ${cycle.map((each) => path.relative(here, each)).join(" -> ")}\n`);
    process.exitCode = 1;
    return;
  }
  if (checked.has(file)) return;
  checked.add(file);
  for (const imported of importsOf(file)) check(imported, [...importers, file]);
}

for (const file of fileNames) check(file, []);
