import { example, Modeller } from "../support/modeller";
import { expect, auditPage, test } from "../support/test";

const change = ["change.bpmn", "techniques/small-steps.md", "resources/review-checklist.md"].map((name) => example(`change/${name}`));

test("a process is stepped forward and back", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  const { panel } = modeller;
  await auditPage(page, "modeller-empty");
  await modeller.open(...change);
  await expect(modeller.problems).toContainText("None");
  await modeller.select("approve-plan");
  await auditPage(page, "modeller-properties");

  await modeller.tab("Run");
  await modeller.fill({ "Starting variables": "{task: unquoted}" });
  await modeller.press("Start");
  await expect(panel.getByRole("alert")).toContainText("double quotes");
  await modeller.fill({ "Starting variables": '{task: "<img src=x>"}' });
  await modeller.press("Start");
  await expect(panel).toContainText("Work out how to do this: <img src=x>");
  await expect(modeller.shape("plan")).toHaveClass(/run-open/);

  await modeller.field("Or a step of your own").fill("complete finish");
  await modeller.move("Do");
  await expect(panel.getByRole("alert")).toContainText("No activity finish is open");
  await modeller.field("Or a step of your own").fill("complete plan, outputs: {summary: Rename it}");
  await modeller.move("Do");
  await modeller.move("answer approve-plan with approve");
  await expect(modeller.group("In this step")).toContainText('verdict = "approve" was true');
  await expect(modeller.group("Variables").locator(".changed")).toHaveText('verdict (changed)"approve"');
  await expect(modeller.badge("to-implement")).toHaveText("true");
  await expect(modeller.shape("approved")).toHaveClass(/run-fired/);
  await auditPage(page, "modeller-run");

  await modeller.move("Step back");
  await expect(modeller.shape("approve-plan")).toHaveClass(/run-open/);
  await expect(modeller.badge("to-implement")).toBeHidden();
  await modeller.move("Step forward");
  await expect(modeller.shape("implement")).toHaveClass(/run-open/);
  await modeller.move("Step back");
  await modeller.move("answer approve-plan with revise");
  await expect(modeller.badge("to-implement")).toHaveText("false");
  await expect(modeller.shape("plan")).toHaveClass(/run-open/);

  await modeller.tab("FEEL");
  await modeller.press("Use the variables of the run");
  await modeller.fill({ Expression: "upper case(summary) + string(0.1 + 0.2)" });
  await expect(panel.getByRole("status", { name: "Result" })).toHaveText('"RENAME IT0.3"');
  await auditPage(page, "modeller-feel");
  await modeller.fill({ Expression: "1 +" });
  await expect(panel.getByRole("alert")).toContainText("Line 1, column 4");

  await modeller.tab("Run");
  await modeller.press("Stop");
  await modeller.press("Play to an end");
  await expect(panel.getByRole("status")).toContainText("completed");
});

test("a case is stepped", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  await modeller.open(example("incident/incident.cmmn"));
  await modeller.tab("Run");
  await modeller.press("Start");
  await modeller.move('complete triage with severity = "low"');
  await expect(modeller.shape("mitigate")).toHaveClass(/run-open/);
  await expect(modeller.panel.getByRole("button", { name: "choose rollback" })).toBeHidden();

  await modeller.move("Step back");
  await modeller.move('complete triage with severity = "high"');
  await expect(modeller.group("In this step")).toContainText("by the sentry triaged");
  await modeller.move("choose rollback");
  await expect(modeller.shape("rollback")).toHaveClass(/run-open/);
  await auditPage(page, "modeller-case");
  for (const move of ["complete rollback", "complete mitigate", "answer sign-off with done"]) await modeller.move(move);
  await expect(modeller.panel.getByRole("status")).toContainText("completed");
  await expect(modeller.shape("stable")).toHaveClass(/run-passed/);
});

test("a decision shows its matched rules, and follows an edit to its table", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  await modeller.create("Decision", "needs-review");
  await modeller.tab("Run");
  await modeller.fill({ risk: '"high"' });
  const result = modeller.panel.getByRole("status", { name: "Result" });
  const matched = modeller.group("Matched rules of needs-review");
  await expect(result).toHaveText("true");
  await expect(matched).toContainText("Rule 1");
  const cell = page.locator(".tjs-table tbody tr").first().locator(".input-cell");
  await expect(cell).toHaveCSS("background-color", "rgb(231, 246, 236)");
  await auditPage(page, "modeller-decision");

  await cell.click();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.type('"severe"');
  await expect(matched).toContainText("Rule 2");
  await expect(result).toHaveText("false");

  await modeller.press("Requirements");
  await modeller.tab("Properties");
  await modeller.add("Input", { Name: "risk" });
  await modeller.press("Connect");
  await modeller.select("");
  await modeller.add("Decision", { Name: "second" });
  await expect(page.getByRole("navigation", { name: "Views" })).toContainText("second");
  await auditPage(page, "modeller-requirements");
  expect(await modeller.save()).toMatch(/<informationRequirement[^]*"severe"/);
});

test("an edited export shows its divergence on the diagram", async ({ page, lockstep }) => {
  const agent = await lockstep.agent();
  const modeller = await Modeller.visit(page, lockstep);
  const { panel } = modeller;
  await modeller.open(...change);
  await modeller.tab("Publish");
  await modeller.press("Publish change");
  await modeller.press("Activate version 1");
  await expect(panel).toContainText("Version 1 is active");
  const { session_index, activities } = await agent("start_session", { workflow_id: "change", variables: { task: "Rename it" } });
  await agent("next_activity", { session_index, activity_handle: activities?.[0]?.activity_handle, outputs: { summary: "One edit" } });
  const { checkpoint } = await agent("present_checkpoint", { session_index });
  await agent("respond_checkpoint", { session_index, checkpoint_handle: checkpoint?.checkpoint_handle, option_id: "approve" });

  await modeller.tab("Replay");
  await auditPage(page, "modeller-replay-empty");
  const honest = await lockstep.run("export", session_index);
  await page.goto(`${await lockstep.origin()}/sessions/${session_index}`);
  await page.getByRole("link", { name: "Replay" }).click();
  await expect(panel).toContainText("Signatureunchecked");
  await modeller.drop("key.pem", await lockstep.run("key"));
  await expect(panel.getByRole("status")).toHaveText(/All \d+ derived rows match/);
  await expect(panel).toContainText("Signaturevalid");

  const edited = honest.replace(/("expression": ?"verdict[^}]*"result": ?)true/, "$1false");
  expect(edited).not.toBe(honest);
  await modeller.drop("edited.json", edited);
  await expect(panel.getByRole("status")).toHaveText("1 divergence.");
  await expect(panel).toContainText("Signatureinvalid");
  await expect(modeller.group("Divergences")).toContainText("Recordedresult: falseReplayedresult: true");
  await expect(modeller.badge("to-implement")).toHaveText("≠");
  await expect(page.locator(".slot .djs-element.run-error")).toHaveCount(1);
  await auditPage(page, "modeller-replay");

  // The honest record no longer fits once the model is changed.
  await modeller.drop("record.json", honest);
  await expect(panel.getByRole("status")).toContainText("match");
  await modeller.tab("Properties");
  await modeller.select("to-implement");
  await modeller.fill({ Condition: 'verdict = "revise"' });
  await modeller.tab("Replay");
  await panel.getByLabel("Replay on change.bpmn").check();
  await expect(modeller.badge("to-implement")).toContainText("≠");
});

test("a workflow of the server's is opened, and its scenarios run", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  await modeller.press("From server");
  const bugfix = page.getByRole("dialog").getByText("bugfix", { exact: true });
  await expect(bugfix).toBeVisible();
  await auditPage(page, "modeller-server");
  await bugfix.click();
  await expect(modeller.problems).toContainText("None");
  await modeller.open(example("../../workflows/library/files/bugfix/bugfix.scenarios.yaml"));
  await modeller.press("bugfix.scenarios.yaml");
  await modeller.tab("Run");
  await expect(modeller.panel.getByRole("status")).toHaveText(/^(\d+) of \1 pass$/);
  await auditPage(page, "modeller-scenarios");
});
