import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

import { example, Modeller } from "../support/modeller";
import { Run, write } from "../support/sessions";
import { expect, auditPage, test } from "../support/test";

test("a process with a connector is drawn, stepped, published, activated and run over MCP", async ({ page, lockstep }) => {
  const requests: string[] = [];
  const tracker = createServer((request, response) => {
    requests.push(request.url ?? "");
    response.setHeader("Content-Type", "application/json").end('{"title": "The cart loses items"}');
  }).listen(0, "127.0.0.1").unref();
  await once(tracker, "listening");
  const host = `127.0.0.1:${(tracker.address() as AddressInfo).port}`;
  await write(lockstep, ".lockstep/config.yaml", `network:\n  allow: ["${host}"]\n`);
  await lockstep.run("trust", "--yes");

  const modeller = await Modeller.visit(page, lockstep);
  const { panel } = modeller;
  const pad = (action: string) => page.locator(`.slot .djs-context-pad [data-action="${action}"]`).click();
  await modeller.create("Process", "triage");
  await modeller.press("Add input");
  await modeller.fill({ Name: "ticket" }, modeller.group("input 1"));
  await modeller.shape("StartEvent_1").click();
  await pad("append.append-task");
  await modeller.label("Fetch the ticket");
  await expect(modeller.field("Name")).toHaveValue("Fetch the ticket");
  await pad("replace");
  await page.locator(".djs-popup").getByText("Service task", { exact: true }).click();
  await modeller.fill({ Id: "fetch" });
  await modeller.field("Operation").selectOption("http:get");
  await expect(modeller.badge("fetch")).toHaveAttribute("title", /http:get needs the argument "url"/);
  await modeller.fill({ url: "12" });
  await expect(modeller.badge("fetch")).toHaveAttribute("title", /url does not fit http:get/);
  await expect(modeller.group("Connector")).toContainText("required string");
  await modeller.fill({ url: `"http://${host}/tickets/" + ticket`, "Result variable": "reply" });
  await expect(modeller.badge("fetch")).toBeHidden();
  await modeller.add("Task for the agent", { Name: "Find the cause", Id: "find", Instructions: "Look into this: {{reply.body.title}}" });
  await pad("append.end-event");
  await modeller.shape("fetch").click();
  await expect(modeller.problems).toContainText("None");
  await auditPage(page, "modeller-connector");

  await modeller.tab("Run");
  await modeller.fill({ "Starting variables": '{"ticket": "7"}' });
  await modeller.press("Start");
  await expect(panel).toContainText(`http://${host}/tickets/7`);
  await modeller.field("Or a step of your own").fill("complete fetch, result: {body: {title: Made up}}");
  await modeller.move("Do");
  await expect(panel).toContainText("Look into this: Made up");
  expect(requests).toEqual([]);

  const agent = await lockstep.agent();
  const start = () => Run.start(agent, "triage", "Triage a ticket", { ticket: "42" });
  await modeller.tab("Publish");
  await modeller.press("Publish triage");
  await expect(panel.getByRole("status")).toContainText("Published as version 1");
  await expect(start()).rejects.toThrow("NOT_FOUND");
  await modeller.press("Activate version 1");
  await expect(modeller.group("Versions")).toContainText("Active");
  await auditPage(page, "modeller-publish");

  const run = await start();
  while (run.view.status === "waiting") await run.call("get_activity", { wait: true });
  expect(run.view.activities?.[0]?.instructions).toBe("Look into this: The cart loses items");
  expect((await run.complete()).status).toBe("completed");
  expect(requests).toEqual(["/tickets/42"]);
  tracker.close();
});

test("every ls: element is set in a panel, and problems are marked while drawing", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  await modeller.create("Decision", "needs-review");
  await modeller.create("Process", "all");
  await modeller.panel.getByLabel("Strict").check();
  await modeller.item("input", { Name: "ticket", Default: '"none"' });
  await modeller.item("rule", { Text: "Keep a < b & c." });
  await modeller.select("StartEvent_1");
  await modeller.add("Task for the agent", { Name: "Work", Id: "work", Instructions: "Do {{ticket}}" });
  await modeller.item("step", { Id: "read", Text: "Read it.", "Only when": "ticket !=" });
  await expect(modeller.badge("work")).toHaveAttribute("title", /is not FEEL/);
  await modeller.item("output", { Name: "risk", "Allowed values": "low,high" });
  await modeller.item("check", { "Result variable": "green" });
  await modeller.item("resource", { Id: "guide" });
  await modeller.panel.getByLabel("Read-only").check();
  await expect(modeller.badge("work")).toHaveText("2");
  await modeller.add("Decision", { Name: "Rate", Id: "rate", "Decision's id": "needs-review", "Result variable": "review" });
  await modeller.add("Checkpoint", { Name: "Approve", Id: "approve" });
  await modeller.item("option", { Id: "yes", Label: "Go on" });
  await modeller.item("variable", { Name: "approved", Value: "review" });
  await modeller.add("Timer", { Time: "PT1H" });
  await modeller.add("Wait for a message", { "Message's name": "paid" });
  await modeller.add("Script", { Name: "Sum", Script: "1 + 1", "Result variable": "two" });
  await modeller.add("Call to a workflow", { Name: "Review", "Called workflow's id": "code-review" });
  await modeller.add("End", {});

  await modeller.problems.getByRole("button", { name: /is not FEEL/ }).click();
  await expect(modeller.field("Element")).toHaveValue("work");
  await auditPage(page, "modeller-problems");
  await modeller.fill({ "Only when": "ticket != null" });
  await modeller.create("Resource", "guide");
  await page.getByLabel("The text of resources/guide.md").fill("# Guide");
  await modeller.press(/^all.bpmn/);
  await expect(modeller.problems).toContainText("None");
  await expect(modeller.badge("work")).toBeHidden();

  await modeller.press("Remove check 1");
  await expect(modeller.group("check 1")).toBeHidden();
  await modeller.press("Undo");
  const saved = await modeller.save();
  for (const written of [
    '<ls:workflow version="1.0.0" strict="true" />', '<ls:input name="ticket" default="&#34;none&#34;" />', "<ls:rule>Keep a &lt; b &amp; c.</ls:rule>",
    '<ls:step id="read" when="ticket != null">Read it.</ls:step>', '<ls:output name="risk" values="low,high" />', '<ls:check name="test" result="green" />',
    '<ls:resource id="guide" />', '<ls:scope allow="" />', '<ls:decision ref="needs-review" result="review" />',
    '<ls:option id="yes" label="Go on">', '<ls:set name="approved" value="review" />',
  ]) expect(saved).toContain(written);

  await modeller.tab("Run");
  await modeller.press("Play to an end");
  await expect(modeller.panel.getByRole("status")).toContainText("completed");
  await expect(modeller.group("Variables")).toContainText(/two2/);
  await modeller.tab("Publish");
  await modeller.press("Publish all");
  await expect(modeller.panel.getByRole("status")).toContainText("Published as version 1");
});

test("a case is drawn with the mouse", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  const pad = (action: string) => page.locator(`.slot .djs-context-pad [data-action="${action}"]`).click();
  const pointAt = async (id: string, right = 0, down = 0) => {
    const { x, y, width, height } = await modeller.shape(id).locator(".djs-hit").evaluate((hit) => hit.getBoundingClientRect());
    await page.mouse.move(x + width / 2 + right, y + height / 2 + down, { steps: 5 });
  };
  const click = async () => {
    await page.mouse.down();
    await page.mouse.up();
  };
  await modeller.open(example("incident/incident.cmmn"));
  await modeller.shape("triage").click();
  await expect(modeller.field("Element")).toHaveValue("triage");
  await modeller.shape("triage").dblclick();
  await modeller.label("<b>Sort</b>");
  await expect(modeller.shape("triage")).toContainText("<b>Sort</b>");

  const placed = (await modeller.shape("rollback").getAttribute("transform")) ?? "";
  await pointAt("rollback");
  await page.mouse.down();
  await pointAt("rollback", 60);
  await page.mouse.up();
  await expect(modeller.shape("rollback")).not.toHaveAttribute("transform", placed);

  await page.locator('.slot .djs-palette [data-action="create.task"]').click();
  await pointAt("stable", 0, 120);
  await click();
  await page.keyboard.press("Escape");
  await modeller.fill({ Id: "notify" });
  const lines = page.locator(".slot .djs-connection");
  const before = await lines.count();
  await page.locator('.slot .djs-palette [data-action="create.criterion"]').click();
  await pointAt("notify", 0, -38);
  await click();
  await pad("connect");
  await pointAt("stable");
  await click();
  await expect(lines).toHaveCount(before + 1);
  // For a moment after a drag, the editor ignores a click.
  await expect(async () => {
    await pointAt("triage", 70); // the line to the next task
    await click();
    await expect(modeller.field("Listens for")).toHaveValue("complete", { timeout: 1000 });
  }).toPass();
  await expect(modeller.problems).toContainText("None");
  await auditPage(page, "modeller-case-drawn");
});

test("a label's box that is opened just after a zoom stays open", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  for (const [file, id] of [["incident/incident.cmmn", "triage"], ["change/change.bpmn", "implement"]] as const) {
    await modeller.open(example(file));
    // In one task of the page, so that nothing comes between the two however slow the machine is.
    await modeller.shape(id).evaluate(async (shape) => {
      document.querySelector<HTMLElement>('[aria-label="Zoom out"]')?.click();
      shape.dispatchEvent(new MouseEvent("dblclick", { bubbles: true }));
      await new Promise((done) => setTimeout(done, 1000));
    });
    await modeller.label("Once again");
    await expect(modeller.shape(id)).toContainText("again");
  }
});
