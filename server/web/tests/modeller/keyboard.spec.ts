import path from "node:path";

import type { Locator, Page } from "@playwright/test";

import { Modeller } from "../support/modeller";
import { expectScenarioPasses } from "../support/sessions";
import { expect, auditPage, test } from "../support/test";

async function tabTo(page: Page, target: Locator): Promise<void> {
  const behind = await target.evaluate((element) => Boolean(element.compareDocumentPosition(document.activeElement ?? element) & Node.DOCUMENT_POSITION_FOLLOWING));
  for (let presses = 0; presses < 60 && !(await target.evaluate((element) => element === document.activeElement)); presses++) {
    await page.keyboard.press(behind ? "Shift+Tab" : "Tab");
  }
  await expect(target).toBeFocused();
}

function keysOf(modeller: Modeller) {
  const { page } = modeller;
  const use = async (target: Locator, key = "Enter") => {
    await tabTo(page, target);
    await page.keyboard.press(key);
  };
  const button = (name: string | RegExp) => page.getByRole("button", { name, exact: true });
  const type = async (label: string, text: string) => {
    await use(modeller.field(label).first(), "ControlOrMeta+a");
    await page.keyboard.type(text);
    await page.keyboard.press("Tab");
  };
  /** Picks an option with the arrow keys, and presses the button beside the list. */
  const pick = async (label: string, option: string, action?: string) => {
    const list = modeller.field(label);
    await tabTo(page, list);
    const options = await list.locator("option").allTextContents();
    const chosen = await list.evaluate((select: HTMLSelectElement) => select.selectedIndex);
    expect(options).toContain(option);
    const steps = options.indexOf(option) - chosen;
    for (let i = 0; i < Math.abs(steps); i++) await page.keyboard.press(steps > 0 ? "ArrowDown" : "ArrowUp");
    if (action) await use(button(action));
  };
  return { use, button, type, pick };
}

test("a case is drawn and run with the keyboard alone", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  const { keyboard } = page;
  const { use, button, type } = keysOf(modeller);
  await use(button(/^New case/));
  await keyboard.type("two words");
  await keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("cannot be an id");
  await auditPage(page, "modeller-new");
  await keyboard.press("ControlOrMeta+a");
  await keyboard.type("audit");
  await keyboard.press("Enter");
  await use(modeller.panel.getByText("Add, connect and change"));
  await use(button("Add"));
  await type("Id", "gather");
  await type("Name", "Gather");
  const placed = (await modeller.shape("gather").getAttribute("transform")) ?? "";
  await use(page.locator(".slot .djs-container > svg"), "ArrowDown");
  await expect(modeller.shape("gather")).not.toHaveAttribute("transform", placed);
  await keyboard.press("ControlOrMeta+z");
  await expect(modeller.shape("gather")).toHaveAttribute("transform", placed);
  await use(button("Add output"));
  await use(button("Add"));
  await type("Id", "report");
  await type("Name", "Report");
  await use(modeller.panel.getByLabel("Required", { exact: true }), "Space");
  await use(modeller.panel.getByLabel("suspend"), "Space");
  await use(modeller.field("New element"), "e");
  await use(button("Add"));
  await use(modeller.field("Connect to"), "g");
  await use(button("Connect"));
  await expect(modeller.field("Listens for")).toHaveValue("complete");
  await expect(modeller.problems).toContainText("None");
  await auditPage(page, "modeller-case-properties");

  await use(page.getByRole("tab", { name: "Properties" }), "ArrowRight");
  await use(button("Start"));
  await expect(button(/^complete gather/).first()).toBeFocused();
  await keyboard.press("Enter");
  await expect(button("complete report")).toBeFocused();
  await expect(button("choose suspend:report")).toBeVisible();
  await keyboard.press("Enter");
  await expect(modeller.panel.getByRole("status")).toContainText("completed");

  const [download] = await Promise.all([page.waitForEvent("download"), keyboard.press("ControlOrMeta+s")]);
  const file = path.join(lockstep.workspace, download.suggestedFilename());
  await download.saveAs(file);
  expect(JSON.parse(await lockstep.run("validate", "--json", file))).toMatchObject({ valid: true });
});

test("a boundary event, a change of type, a pool and a lane need no mouse", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  const { use, button, type, pick } = keysOf(modeller);
  const add = async (kind: string, id?: string) => {
    await pick("New element", kind, "Add");
    await expect(button("Add")).toBeFocused();
    if (id) await type("Id", id);
  };
  await use(button(/^New process/));
  await page.keyboard.type("release");
  await page.keyboard.press("Enter");
  await use(modeller.panel.getByText("Add, connect and change"));
  await add("Boundary timer");
  await expect(page.locator(".notice")).toContainText("Select a task or a subprocess first");
  await use(modeller.field("Element"), "End");
  await add("Task for the agent", "build");
  await type("Name", "Build");
  await add("End");
  await pick("Element", "Build");
  await add("Boundary timer", "late");
  await type("Time", "PT1H");
  await pick("Change to", "Timer boundary event (non-interrupting)", "Change");
  await add("Task for the agent", "warn");
  await type("Name", "Warn");
  await pick("Change to", "User task", "Change");
  await expect(modeller.field("Question")).toBeVisible();
  await expect(button("Change")).toBeFocused();
  await add("End");
  await add("Pool", "ours");
  await add("Lane", "people");
  await type("Name", "People");
  await add("Start", "asked");
  await pick("Change to", "Signal start event", "Change");
  await type("Signal's name", "asked");
  await add("End");
  await add("Pool", "theirs");
  await add("Start");
  await add("Subprocess", "inner");
  await add("End");
  await expect(page.locator(".notice")).toBeHidden();
  await auditPage(page, "modeller-pools");

  const saved = await modeller.saveInto(lockstep);
  for (const written of [/<\S*boundaryEvent id="late" cancelActivity="false" attachedToRef="build"/, /<\S*userTask id="warn" name="Warn"/, /<\S*participant id="ours" processRef="release"/,
    /<\S*participant id="theirs" processRef=/, /<\S*lane id="people" name="People">\s*<\S*flowNodeRef>asked</, /<\S*subProcess id="inner">[^]*<\S*startEvent[^]*<\/\S*subProcess>/]) expect(saved).toMatch(written);
  await expectScenarioPasses(lockstep, "release.bpmn", "process: release", "steps:", "  - {wait: 1h, expect: {activities: [build]}}", "  - {complete: build, expect: {checkpoint: warn}}", "  - {answer: done, expect: completed}");
});
