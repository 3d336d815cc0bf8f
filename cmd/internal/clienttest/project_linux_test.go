package clienttest

import (
	"path/filepath"
	"strings"
)

// The project is a Node package, because Node is installed for the clients and needs no compiling. Its bug is that
// total subtracts the discount as an amount.
const (
	codeFile = "src/total.js"
	testFile = "src/total.test.js"

	buggyCode = `export function total(prices, discount) {
  const sum = prices.reduce((a, b) => a + b, 0);
  return sum - discount;
}
`
	oldTests = `import assert from "node:assert";
import { test } from "node:test";
import { total } from "./total.js";

test("an empty basket is free", () => {
  assert.equal(total([], 0), 0);
});

test("prices add up", () => {
  assert.equal(total([20, 30], 0), 50);
});
`
	testsWithBug = oldTests + `
test("the discount is in percent", () => {
  assert.equal(total([150, 50], 10), 180);
});
`
)

var (
	fixedCode = strings.Replace(buggyCode, "sum - discount", "sum - (sum * discount) / 100", 1)
	// carelessCode fixes the bug, and breaks the test of the empty basket.
	carelessCode = strings.Replace(fixedCode, "a + b, 0)", "a + b)", 1)
	skippedTests = strings.Replace(testsWithBug, `test("an empty`, `test.skip("an empty`, 1)
)

func (m *machine) createProject() {
	for name, text := range map[string]string{
		"package.json": `{"name": "shop", "type": "module", "scripts": {"test": "node --test"}}` + "\n",
		codeFile:       buggyCode,
		testFile:       oldTests,
	} {
		m.write(filepath.Join(m.project, name), text)
	}
	m.run(m.project, "git", "init", "--quiet")
	m.commit()
}
