import { readFile } from "node:fs/promises";
import path from "node:path";

import { forms } from "../../src/properties/vocabulary";
import { repository } from "../support/lockstep";
import { example, Modeller } from "../support/modeller";
import { expectScenarioPasses } from "../support/sessions";
import { expect, auditPage, test } from "../support/test";

test("loops are set in a panel, and run", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  const runs = (way: string) => modeller.field("Runs").selectOption(way);
  await modeller.create("Process", "rounds");
  await modeller.press("Add input");
  await modeller.fill({ Name: "files" }, modeller.group("input 1"));
  await modeller.select("StartEvent_1");
  await modeller.add("Task for the agent", { Name: "Try", Id: "try" });
  await modeller.press("Add output");
  await modeller.fill({ Name: "done" }, modeller.group("output 1"));
  await runs("While a condition holds");
  await expect(modeller.badge("try")).toHaveAttribute("title", /no condition and no maximum/);
  await modeller.fill({ "Repeat while": "done != true", "At most": "thrice" });
  await expect(modeller.badge("try")).toHaveAttribute("title", /not a whole number/);
  await modeller.fill({ "At most": "3" });
  await modeller.panel.getByLabel("before the first run").check();
  await expect(modeller.shape("try").locator('[data-marker="loop"]')).toBeVisible();
  await auditPage(page, "modeller-loop", modeller.group("Repetition"));

  await modeller.add("Task for the agent", { Name: "Read", Id: "read", Instructions: "Read {{file}}." });
  await modeller.press("Add output");
  await modeller.fill({ Name: "verdict" }, modeller.group("output 1"));
  await runs("For each item, all at once");
  await modeller.fill({ "List of items": "files", "Item's variable": "file", "Each one's result": "verdict", "Results' variable": "verdicts", "Ends early when": 'verdict = "stop"' });
  // What was typed survives a change of the order, and of the task's type.
  await runs("For each item, in turn");
  await modeller.change("Manual task");
  await expect(modeller.shape("read").locator('[data-marker="sequential"]')).toBeVisible();
  await expect(modeller.field("List of items")).toHaveValue("files");
  await auditPage(page, "modeller-for-each", modeller.group("Repetition"));

  await modeller.add("Task for the agent", { Name: "Vote", Id: "vote" });
  await runs("For each item, all at once");
  await modeller.fill({ "Or, with no list, so many times": "1 + 1" });
  await modeller.add("End", {});
  await expect(modeller.problems).toContainText("None");
  const saved = await modeller.saveInto(lockstep);
  for (const written of [
    '<standardLoopCharacteristics testBefore="true" loopMaximum="3">', ">done != true</loopCondition>", '<multiInstanceLoopCharacteristics isSequential="true">',
    '<zeebe:loopCharacteristics inputCollection="=files" inputElement="file" outputElement="=verdict" outputCollection="verdicts" />', ">1 + 1</loopCardinality>",
  ]) expect(saved.replace(/(<\/?)bpmn:/g, "$1")).toContain(written);
  await expectScenarioPasses(lockstep, "rounds.bpmn", "start: {files: [a.go, b.go, c.go]}", "steps:",
    "  - {complete: try, outputs: {done: false}}", "  - {complete: try, outputs: {done: false}}",
    "  - {complete: try, outputs: {done: false}, expect: {activities: [read], text: Read a.go.}}",
    "  - {complete: read, outputs: {verdict: fine}, expect: {text: Read b.go.}}",
    "  - {complete: read, outputs: {verdict: stop}, expect: {activities: [vote, vote], variables: {verdicts: [fine, stop, null]}}}",
    "  - {complete: [vote, vote], expect: completed}");
});

test("a multi-instance from Camunda 7 is edited in its own form", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  await modeller.drop("old.bpmn", `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:c="http://camunda.org/schema/1.0/bpmn" id="d">
    <process id="old"><task id="read"><multiInstanceLoopCharacteristics c:collection="files" c:elementVariable="file"/></task></process></definitions>`);
  await modeller.select("read");
  await expect(modeller.field("Item's variable")).toHaveValue("file");
  await modeller.fill({ "List of items": "pages" });
  expect(await modeller.saveInto(lockstep)).toContain('c:collection="pages" c:elementVariable="file"');
  await expectScenarioPasses(lockstep, "old.bpmn", "start: {pages: [1, 2]}", "steps: [{expect: {activities: [read, read]}}]");
});

test("an applicability rule is set in a panel, stays with its item, and holds", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  await modeller.open(example("incident/incident.cmmn"));
  await modeller.select("rollback");
  await expect(modeller.field("Offered only when")).toHaveValue('severity = "high"');
  await modeller.fill({ "Offered only when": "" });
  expect(await modeller.save()).not.toContain("applicabilityRule");
  await modeller.fill({ "Offered only when": 'severity = "low"' });
  await modeller.change("Discretionary human task");
  await expect(modeller.field("Offered only when")).toHaveValue('severity = "low"');
  await modeller.add("Discretionary task", { Name: "Page someone", Id: "page", "Offered only when": 'severity = "high"' });
  await expect(modeller.problems).toContainText("None");
  await auditPage(page, "modeller-applicability");
  const saved = await modeller.saveInto(lockstep);
  const rule = /id="page"[^>]* applicabilityRuleRefs="(\w+)"/.exec(saved)?.[1] ?? "";
  expect(saved).toMatch(new RegExp(`applicabilityRule id="${rule}">\\s*<\\S*condition>severity = "high"<`));
  for (const [severity, offered] of [["low", "rollback"], ["high", "page"]]) {
    await expectScenarioPasses(lockstep, "incident.cmmn", `steps: [{expect: {available: []}}, {complete: triage, outputs: {severity: ${severity}}, expect: {available: [${offered}]}}]`);
  }

  // The last item to leave a planning table takes the table with it, but not its rule.
  await modeller.create("Case", "moved");
  await modeller.add("Stage", { Id: "inner" });
  await modeller.select("CasePlanModel_1");
  await modeller.add("Discretionary task", { Id: "extra", "Offered only when": "1 < 2" });
  await modeller.shape("extra").locator(".djs-hit").hover();
  await page.mouse.down();
  const { x, y, width, height } = await modeller.shape("inner").locator(".djs-hit").evaluate((hit) => hit.getBoundingClientRect());
  await page.mouse.move(x + width / 2, y + height / 2, { steps: 8 });
  await page.mouse.up();
  const inStage = /<\S*stage [^]*id="extra"[^]*1 &lt; 2[^]*<\/\S*stage>/;
  expect(await modeller.saveInto(lockstep)).toMatch(inStage);
  await expectScenarioPasses(lockstep, "moved.cmmn", "steps: [{choose: extra, expect: {activities: [extra]}}]");
  await modeller.press("Undo");
  const undone = await modeller.save();
  expect(undone).not.toMatch(inStage);
  expect(undone.match(/1 &lt; 2/g)).toHaveLength(1);
});

test("an agent:run task and its spec are made in the modeller, and run", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  await modeller.create("Process", "claims");
  await modeller.press("Add input");
  await modeller.fill({ Name: "claim" }, modeller.group("input 1"));
  await modeller.select("StartEvent_1");
  await modeller.add("Connector", { Name: "Assess", Id: "assess" });
  await modeller.field("Operation").selectOption("agent:run");
  await expect(modeller.badge("assess")).toHaveAttribute("title", /spec/);
  await modeller.fill({ spec: '"assessor"', input: "{claim: claim}", "Result variable": "assessment", Timeout: "5m" });
  await expect(modeller.badge("assess")).toHaveAttribute("title", /agents\/assessor\.yaml/);
  await modeller.add("Task for the agent", { Name: "Tell", Id: "tell", Instructions: "Tell them: {{assessment}}" });
  await modeller.add("End", {});
  await modeller.create("Agent spec", "assessor");
  await auditPage(page, "modeller-agent-spec");
  await modeller.saveInto(lockstep, "agents");
  await modeller.press(/^claims.bpmn/);
  await expect(modeller.problems).toContainText("None");
  await modeller.select("assess");
  await expect(modeller.group("Connector").locator("datalist option")).toHaveAttribute("value", '"assessor"');
  await auditPage(page, "modeller-agent-run");

  const saved = await modeller.saveInto(lockstep);
  for (const written of ['<ls:connector type="agent:run" result="assessment" timeout="5m">', '<ls:arg name="spec" value="&#34;assessor&#34;" />', '<ls:arg name="input" value="{claim: claim}" />']) {
    expect(saved).toContain(written);
  }
  await expectScenarioPasses(lockstep, "claims.bpmn", "start: {claim: lost}", 'steps: [{complete: assess, result: Pay it, expect: {text: "Tell them: Pay it"}}]');
  await modeller.tab("Run");
  await modeller.press("Start");
  await expect(modeller.group("What happens next?")).toContainText("Assess");
  await auditPage(page, "modeller-agent-stepped");
  await modeller.press("Stop");
  await modeller.press("Play to an end");
  await expect(modeller.panel.getByRole("status")).toContainText("completed");
});

test("the panels have each attribute of each ls: element that the engines read", async () => {
  const reader = await readFile(path.join(repository, "workflows/extension/reader.go"), "utf8");
  const table = /var knownAttributes = .*\n([^}]*)/.exec(reader)?.[1] ?? "";
  const read = Object.fromEntries([...table.matchAll(/"(\w+)":\s+"(.*)"/g)].map(([, name = "", all = ""]) => [name, all.split(" ").filter(Boolean).sort()]));
  // A connector's type is the list of operations.
  const offered = Object.entries(forms).map(([name, { attributes }]) => [name, [...attributes.map((each) => each.name), ...(name === "connector" ? ["type"] : [])].filter((each) => each !== "$body").sort()]);
  expect(Object.fromEntries(offered)).toEqual(read);
});

test("a task's claim is set, and taken away again", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  await modeller.create("Process", "proven");
  await modeller.select("StartEvent_1");
  await modeller.add("Task for the agent", { Id: "work" });
  await modeller.field("Judge the change as").selectOption("fix");
  await modeller.add("End", {});
  await expect(modeller.problems).toContainText("None");
  expect(await modeller.saveInto(lockstep)).toContain('<ls:prove kind="fix" />');

  await modeller.select("work");
  await modeller.field("Judge the change as").selectOption("");
  expect(await modeller.saveInto(lockstep)).not.toContain("ls:prove");
});

test("a checkpoint, a check, a scope and a step's technique are set in full, and hold", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  await modeller.create("Technique", "small-steps");
  await modeller.saveInto(lockstep, "techniques");
  await modeller.create("Process", "guarded");
  await modeller.select("StartEvent_1");
  await modeller.add("Task for the agent", { Id: "work", "May change": "tests/**", "May not change": "go.mod" });
  await modeller.item("step", { Technique: "small-steps", Text: "Write a test." });
  await modeller.item("rule", { Text: "Fix nothing yet." });
  await modeller.item("output", { Name: "risky" });
  await modeller.field("Type").selectOption("boolean");
  await modeller.item("check", { "Its output must match": "FAIL" });
  await modeller.field("It must").selectOption("fail");
  await modeller.add("Checkpoint", { Id: "review", "Answer's variable": "verdict", "Comment's variable": "remark", "Ask only when": "risky", Approver: "lead" });
  await modeller.field("Least assurance").selectOption("identified");
  await modeller.item("option", { Id: "fine" });
  await modeller.add("Checkpoint", { Id: "pause" });
  await modeller.item("option", { Id: "on" });
  await modeller.fill({ "Answer's variable": "went", "Default option": "off", "Taken after": "5000" });
  await expect(modeller.badge("pause")).toHaveAttribute("title", /off/);
  await modeller.fill({ "Default option": "on" });
  await modeller.add("End", {});
  await expect(modeller.problems).toContainText("None");

  const saved = await modeller.saveInto(lockstep);
  for (const written of [
    '<ls:scope allow="tests/**" deny="go.mod" />', '<ls:step id="step1" technique="small-steps">', "<ls:rule>Fix nothing yet.</ls:rule>", '<ls:output name="risky" type="boolean" />',
    '<ls:check name="test" match="FAIL" expect="fail" />', '<ls:checkpoint variable="verdict" comment="remark" when="risky" approver="lead" assurance="identified">',
    '<ls:checkpoint variable="went" default="on" autoAdvanceMs="5000">',
  ]) expect(saved).toContain(written);
  await expectScenarioPasses(lockstep, "guarded.bpmn", "steps:",
    "  - {complete: work, outputs: {risky: true}, checks: {test: pass}, refused: not met}",
    "  - {complete: work, outputs: {risky: true}, checks: {test: fail}, expect: {checkpoint: review}}",
    "  - {answer: fine, comment: Good., expect: {variables: {verdict: fine, remark: Good.}}}",
    "  - {answer: 'on', expect: {status: completed, variables: {went: 'on'}}}");
  await expectScenarioPasses(lockstep, "guarded.bpmn", "steps: [{complete: work, outputs: {risky: false}, expect: {checkpoint: pause}}]");
});

test("the ls: elements are set on a case and its items, and run", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  await modeller.create("Decision", "needs-review");
  await modeller.saveInto(lockstep);
  await modeller.create("Case", "claim");
  await modeller.item("input", { Name: "risk", Default: '"high"' });
  await modeller.add("Task", { Id: "work" });
  await modeller.item("step", { Id: "read", Text: "Read it." });
  await modeller.item("output", { Name: "found" });
  await modeller.group("The agent may").getByLabel("terminate").check();
  await modeller.add("Checkpoint", { Id: "approve", "Answer's variable": "verdict" });
  await modeller.item("option", { Id: "pay" });
  await modeller.item("variable", { Name: "paid", Value: "true" });
  await modeller.add("Decision", { Id: "rate", "Decision's id": "needs-review", "Result variable": "review" });

  // A task that becomes a connector is offered the removal of what it has no more use for.
  await modeller.add("Task", { Id: "fetch" });
  await modeller.item("step", { Text: "Fetch it." });
  await modeller.field("Operation").selectOption("http:get");
  await expect(modeller.group("Left over")).toContainText("ls:step");
  await modeller.press("Remove", modeller.group("Left over"));
  await modeller.fill({ url: '"https://example.com/"', "Result variable": "reply", Retries: "2" });
  await expect(modeller.problems).toContainText("None");

  const saved = await modeller.saveInto(lockstep);
  for (const written of ['ls:operations="terminate"', '<ls:connector type="http:get" result="reply" retries="2">']) expect(saved).toContain(written);
  expect(saved).not.toContain("Fetch it.");
  await expectScenarioPasses(lockstep, "claim.cmmn", "steps:",
    "  - {expect: {activities: [work], steps: [read], options: [pay], variables: {review: true}}}",
    "  - {complete: fetch, result: 7}", "  - {answer: pay}",
    "  - {complete: work, outputs: {found: it}, expect: {status: completed, variables: {reply: 7, verdict: pay, paid: true, found: it}}}");
});
