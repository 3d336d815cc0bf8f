import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

import type { Locator, Page } from "@playwright/test";

import type { Lockstep } from "./support/lockstep";
import { fixTheBug, Run, runUntilStuck, write } from "./support/sessions";
import { expect, auditPage, test } from "./support/test";

const element = (page: Page, id: string) => page.locator(`#drawing [data-element-id="${id}"]`);
const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
const tab = (page: Page, name: string) => page.getByRole("navigation").getByRole("link", { name });

async function startAtCheckpoint(lockstep: Lockstep, goal = "Rename the flag"): Promise<Run> {
  const run = await Run.start(await lockstep.agent(), "change", goal, { task: goal });
  await run.complete({ summary: "Rename it in the parser and the docs." });
  return run;
}

async function publish(lockstep: Lockstep, instructions: string): Promise<void> {
  const response = await fetch(`${await lockstep.origin()}/api/v1/models?name=notes.yaml`, {
    method: "POST",
    headers: { Authorization: `Bearer ${await lockstep.token("admin")}` },
    body: `id: notes\ntitle: Write release notes\nactivities:\n  - {id: draft, name: Draft, do: ${instructions}}\n  - {id: confirm, name: Confirm, ask: Publish them?}\n`,
  });
  expect(response.status).toBe(201);
}

/** Presses Tab until a control has the focus, and checks that the focus shows. */
async function tabTo(page: Page, control: Locator): Promise<void> {
  await expect(control).toBeEnabled();
  for (let presses = 0; presses < 40 && !(await control.evaluate((node) => node === document.activeElement)); presses++) {
    await page.keyboard.press("Tab");
  }
  await expect(control).toBeFocused();
  await expect(control).toHaveCSS("outline-style", "solid");
}

test("a person watches a session move, answers its checkpoint, and the agent goes on", async ({ page, lockstep }) => {
  // The console and the agent's server are two processes on one home, as on a laptop.
  await page.goto(await lockstep.start("ui", "--http", "127.0.0.1:0"));
  await expect(page.getByText("No sessions yet")).toBeVisible();

  const run = await Run.start(await lockstep.agent(), "change", "Rename the flag", { task: "Rename the flag" });
  await page.getByRole("link", { name: "Rename the flag" }).click();
  await expect(element(page, "plan")).toHaveClass(/current/);
  await expect(region(page, "Now")).toContainText("edit nothing yet: Rename the flag");

  await page.getByLabel("Full size").check();
  await run.complete({ summary: "One edit." }, { step_manifest: [] });
  await expect(element(page, "approve-plan")).toHaveClass(/current/);
  await expect(page.getByLabel("Full size")).toBeChecked();
  await expect(page.locator("#drawing svg")).toHaveCSS("max-width", "none");
  await expect(element(page, "plan")).toHaveClass(/visited/);
  await expect(region(page, "Warnings and refusals")).toContainText("STEP_MISSING");
  await expect(tab(page, "Inbox")).toHaveText("Inbox 1");

  // What is being typed survives the page's updates.
  await page.getByLabel("Comment").fill("Keep the old name");
  await run.call("present_checkpoint");
  await expect(page.locator("#figures")).toContainText("Calls3");
  await page.keyboard.type(" as an alias.");
  await page.getByRole("button", { name: "Go ahead" }).click();
  await expect(element(page, "implement")).toHaveClass(/current/);
  await expect(region(page, "Timeline")).toContainText("Keep the old name as an alias.");

  expect((await run.call("get_activity")).activities?.[0]?.activity_id).toBe("implement");
  await run.complete({ risk: "low" });
  expect((await run.complete()).status).toBe("completed");
  await expect(page.getByRole("heading", { level: 1 })).toContainText("completed");
  await expect(element(page, "end")).toHaveClass(/visited/);
  await expect(element(page, "review")).not.toHaveClass(/visited|current/);
  await expect(page.locator("#figures")).toContainText("ReplayMatches");
});

test("a long record's timeline and replay follow its page, also once it has ended", async ({ page, lockstep }) => {
  await write(lockstep, ".lockstep/workflows/count.yaml", "id: count\nactivities:\n  - {id: rounds, repeat: {while: loopCounter <= 300}, activities: [{id: note, set: {last: =loopCounter}}]}\n");
  const run = await Run.start(await lockstep.agent(), "count", "Count to 300");
  let release = () => {};
  const held = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/sessions/*", async (route) => {
    if (!route.request().isNavigationRequest()) await held;
    await route.continue();
  });
  await page.goto(await lockstep.link(`/sessions/${run.index}`));
  await expect(page.locator("#figures")).toContainText("ReplayPending");
  await auditPage(page, "session-unread");
  release();
  await expect(page.locator("#figures")).toContainText("ReplayMatches");
  await expect(region(page, "Timeline")).toContainText("The session is completed");
});

test("an approver signs in, answers and filters with the keyboard alone", async ({ page, lockstep }) => {
  const run = await startAtCheckpoint(lockstep);
  await page.goto(await lockstep.origin());
  await expect(page.getByLabel("Token")).toBeFocused();
  await page.keyboard.type(await lockstep.token("approver"));
  await page.keyboard.press("Enter");

  await tabTo(page, tab(page, "Inbox"));
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "Inbox" })).toBeVisible();
  await tabTo(page, page.getByRole("link", { name: "Skip to the content" }));
  await page.keyboard.press("Enter");
  await tabTo(page, page.getByLabel("Comment"));
  await page.keyboard.type("Smaller steps, please.");
  await tabTo(page, page.getByRole("button", { name: "Plan again" }));
  await page.keyboard.press("Enter");
  await expect(page.getByText("Nothing to answer")).toBeVisible();
  expect((await run.call("get_activity")).activities?.[0]?.activity_id).toBe("plan");

  await tabTo(page, tab(page, "Sessions"));
  await page.keyboard.press("Enter");
  await tabTo(page, page.getByLabel("Status"));
  await page.keyboard.type("act");
  await tabTo(page, page.getByRole("button", { name: "Filter" }));
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/status=active/);
  await tabTo(page, page.getByRole("link", { name: "Rename the flag" }));
  await page.keyboard.press("Enter");
  await tabTo(page, page.getByRole("group", { name: "Diagram" }));
  await expect(region(page, "Timeline")).toContainText("identified · approver");

  await tabTo(page, page.getByRole("button", { name: "Sign out" }));
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
});

test("every page is accessible when there is nothing to show", async ({ page, lockstep }) => {
  await page.goto(await lockstep.origin());
  await auditPage(page, "signin");
  await page.goto(await lockstep.link());
  for (const [name, path, says] of [
    ["sessions-empty", "/", "No sessions yet"],
    ["inbox-empty", "/inbox", "Nothing to answer"],
    ["workflow-empty", "/workflows/investigation", "No session has run"],
    ["tokens-empty", "/trace", "Trace tokens"],
    ["not-found", "/sessions/nosuch", "NOT_FOUND"],
  ] as const) {
    await page.goto(new URL(path, page.url()).href);
    await expect(page.getByRole("main")).toContainText(says);
    await auditPage(page, name);
  }
});

test("every page is accessible when agents have been at work, and tells what they did", async ({ page, lockstep }) => {
  const agent = await lockstep.agent();
  const inquiry = await Run.start(agent, "investigation", "Find out why the export is empty on Mondays", { problem: "The export is empty on Mondays." });
  await inquiry.complete({ symptom: "No rows on Mondays." });
  const listed = () => page.getByRole("row", { name: "Find out why" });
  await page.goto(await lockstep.link());
  await expect(listed()).toContainText("choosing what is next");
  await inquiry.call("next_activity", { activity_id: "test-hypothesis" });
  await expect(listed()).toContainText("Test a hypothesis");
  await startAtCheckpoint(lockstep, "Rename --dry to --dry-run");
  await (await startAtCheckpoint(lockstep, "Drop the legacy importer")).call("end_session", { reason: "It is still in use." });
  const bug = await runUntilStuck(lockstep, agent);
  const open = (path: string) => page.goto(new URL(path, page.url()).href);

  await page.goto(await lockstep.link());
  await expect(page.getByRole("row")).toHaveCount(5);
  await expect(page.getByRole("row", { name: "Stop the parser" })).toContainText("Ask for help");
  await auditPage(page, "sessions");
  await page.getByRole("link", { name: "Stop the parser" }).click();
  await expect(region(page, "Checks")).toContainText("an empty line has no fields");
  await expect(page.getByRole("region", { name: "The verdict is failed" })).toContainText("TEST_BROKEN");
  await expect(region(page, "Warnings and refusals")).toContainText("FINDINGS_OPEN");
  await auditPage(page, "session");
  await tab(page, "Inbox").click();
  await expect(page.getByRole("form", { name: /session/ })).toHaveCount(2);
  await auditPage(page, "inbox");

  const question = page.getByRole("form", { name: "Ask for help" });
  await question.getByLabel("Comment").fill("No fields.");
  await question.getByRole("button", { name: "Try again" }).click();
  await expect(question).toBeHidden();
  expect((await bug.call("get_activity")).activities?.[0]?.instructions).toContain("The person says: No fields.");
  await fixTheBug(lockstep);
  await bug.complete({ summary: "An empty line has no fields." });
  await open(`/sessions/${bug.index}`);
  await expect(region(page, "Checks")).toContainText("test passed");
  await expect(region(page, "The verdict is clean.")).toContainText("an empty line has no fields");
  await auditPage(page, "session-ended");
  await page.getByRole("link", { name: "Report" }).click();
  await expect(page.locator('svg [data-element-id="stuck"]')).toHaveClass(/visited/);
  await auditPage(page, "report");

  await open(`/sessions/${inquiry.index}?rows=all`);
  await expect(element(page, "test-hypothesis")).toHaveClass(/current/);
  await auditPage(page, "session-case");

  await open("/workflows/bugfix");
  await expect(page.getByRole("row", { name: /^Fix/ })).toContainText("FINDINGS_OPEN");
  await expect(element(page, "fix")).toHaveClass(/current/);
  await expect(element(page, "diagnose")).toHaveClass(/visited/);
  await auditPage(page, "workflow");

  await tab(page, "Traces").click();
  await page.getByLabel("Tokens").fill(await lockstep.run("trace", bug.index, "--tokens"));
  await page.getByRole("button", { name: "Resolve" }).click();
  await expect(page.getByRole("table")).toContainText("CHECK_FAILED");
  await expect(page.getByText("up to its end")).toBeVisible();
  await auditPage(page, "tokens");
});

test("an admin activates a version, retries an incident and ends a session", async ({ page, lockstep }) => {
  await write(lockstep, ".lockstep/workflows/broken.yaml", "id: broken\nactivities:\n  - {id: work, do: Work., next: nowhere}\n");
  await write(lockstep, ".lockstep/workflows/unsure.yaml",
    "id: unsure\ninputs: {ready: boolean}\nactivities:\n  - {id: route, next: [{if: ready, to: work}]}\n  - {id: work, do: Work.}\n");
  await publish(lockstep, "List the changes.");
  await publish(lockstep, "List what users will notice.");
  await page.goto(await lockstep.link("/workflows"));
  await expect(page.getByText("cannot run")).toContainText("nowhere");
  await auditPage(page, "workflows");
  await page.getByRole("link", { name: "Write release notes" }).click();
  await page.getByRole("button", { name: "Activate version 1" }).click();
  await expect(page.getByRole("row", { name: "Version 1" })).toContainText("active");
  await auditPage(page, "workflow-versions");
  const agent = await lockstep.agent();
  const notes = await Run.start(agent, "notes", "");
  expect(notes.view.activities?.[0]?.instructions).toBe("List the changes.");

  const unsure = await Run.start(agent, "unsure", "");
  await page.goto(new URL(`/sessions/${unsure.index}`, page.url()).href);
  await auditPage(page, "session-incident");
  await page.getByLabel("Variables to set").fill('{"ready": true}');
  await page.getByRole("button", { name: "Retry" }).click();
  await expect(element(page, "work")).toHaveClass(/current/);

  await page.getByText("End this session").click();
  await page.getByLabel("Reason").fill("Started by mistake.");
  await page.getByRole("button", { name: "End the session" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toContainText("terminated");
  expect((await unsure.call("get_activity")).status).toBe("terminated");
});

test("an admin reactivates a case that has ended, and closes it", async ({ page, lockstep }) => {
  const run = await Run.start(await lockstep.agent(), "investigation", "Find out why the export is empty", { problem: "It is empty." });
  const status = page.getByRole("heading", { level: 1 }).locator(".tag");
  await run.call("end_session", { reason: "It has gone away." });
  await page.goto(await lockstep.link(`/sessions/${run.index}`));
  await page.getByText("Reactivate this case").click();
  await page.getByLabel("Variables to set").fill('{"problem": "It is empty again."}');
  await auditPage(page, "session-case-ended");
  await page.getByRole("button", { name: "Reactivate" }).click();
  await expect(status).toHaveText("active");
  await expect(region(page, "Variables")).toContainText("It is empty again.");
  expect((await run.call("get_activity")).activities?.[0]?.activity_id).toBe("frame");

  await run.call("end_session", { reason: "It has gone away again." });
  await expect(status).toHaveText("terminated");
  await page.getByText("Close this case").click();
  await auditPage(page, "session-case-closing");
  await page.getByRole("button", { name: "Close it permanently" }).click();
  await expect(region(page, "Timeline")).toContainText("The case was closed permanently");
  await expect(region(page, "Timeline")).toContainText("asked to close the case");
  await expect(status).toHaveText(["terminated", "closed"]);
  await expect(page.getByText("Reactivate this case")).toBeHidden();
  await auditPage(page, "session-case-closed");
});

test("Edit opens the version that is shown, active or not", async ({ page, lockstep }) => {
  await publish(lockstep, "List the changes.");
  await publish(lockstep, "List what users will notice.");
  const source = page.getByLabel("The text of notes.bpmn");
  for (const [query, instructions] of [["", /List what users will notice/], ["?version=1", /List the changes/]] as const) {
    await page.goto(await lockstep.link(`/workflows/notes${query}`));
    await page.getByRole("link", { name: "Edit" }).click();
    await expect(page.locator(".notice")).toContainText("is open as notes.bpmn");
    await page.getByRole("button", { name: "Source" }).click();
    await expect(source).toHaveValue(instructions);
  }
});

test("what an agent or a check writes stays text, however long", async ({ page, lockstep }) => {
  const markup = `</pre></textarea><img id=planted src=x onerror="document.title='planted'">${"W".repeat(300)}`;
  await write(lockstep, "print.js", `console.log(${JSON.stringify(markup)})`);
  await write(lockstep, ".lockstep/config.yaml", "commands:\n  test: [node, print.js]\n");
  const quoted = JSON.stringify(markup);
  await write(lockstep, ".lockstep/workflows/echo.yaml", `id: echo
title: ${quoted}
activities:
  - {id: work, name: ${quoted}, do: ${quoted}, checks: [test], outputs: {said: string}}
  - {id: confirm, ask: "{{said}}", options: {fine: ${quoted}}}
`);
  await lockstep.run("trust", "--yes");
  const run = await Run.start(await lockstep.agent(), "echo", markup);
  await page.goto(await lockstep.link(`/sessions/${run.index}`));

  await run.complete({ said: markup }, { agent_id: markup.slice(0, 100) });
  await expect(region(page, "Checks")).toContainText(markup);
  await expect(page.locator("#questions")).toContainText(markup);
  await expect(page.locator("#planted")).toHaveCount(0);
  await auditPage(page, "session-markup");
});

test("a page of another origin cannot answer for the person who is signed in", async ({ page, lockstep }) => {
  const run = await startAtCheckpoint(lockstep);
  await page.goto(await lockstep.link("/inbox"));
  const form = await page.locator("form.question").evaluate((node: HTMLFormElement) => {
    const copy = node.cloneNode(true) as HTMLFormElement;
    copy.action = node.action;
    return copy.outerHTML;
  });
  // Another port of the same host is the hardest case, since the browser sends it the cookie too.
  const other = createServer((_, response) => response.setHeader("Content-Type", "text/html").end(form));
  await once(other.listen(0, "127.0.0.1"), "listening");
  try {
    await page.goto(`http://127.0.0.1:${(other.address() as AddressInfo).port}/`);
    await page.getByRole("button", { name: "Go ahead" }).click();
    await expect(page.getByText("Pages of another origin may not call this server")).toBeVisible();
  } finally {
    other.close().closeAllConnections();
  }
  expect((await run.call("get_activity")).status).toBe("checkpoint");
});

test("a live page says when it has stopped updating", async ({ page, context, lockstep }) => {
  await page.goto(await lockstep.link());
  await context.setOffline(true);
  await expect(page.getByRole("status")).toContainText("cannot be reached");
  await context.setOffline(false);
  await context.clearCookies();
  await expect(page.getByRole("status")).toContainText("signed out");
});

test.describe("with scripts off", () => {
  test.use({ javaScriptEnabled: false });

  test("a checkpoint can still be answered", async ({ page, lockstep }) => {
    const run = await startAtCheckpoint(lockstep);
    await page.goto(await lockstep.link(`/sessions/${run.index}`));
    await page.getByRole("button", { name: "Go ahead" }).click();
    await expect(element(page, "implement")).toHaveClass(/current/);
  });
});
