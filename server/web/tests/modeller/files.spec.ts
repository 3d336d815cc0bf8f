import { readFile } from "node:fs/promises";
import path from "node:path";

import type { Route } from "@playwright/test";

import { example, Modeller } from "../support/modeller";
import { expectScenarioPasses } from "../support/sessions";
import { expect, auditPage, test } from "../support/test";

const sample = (name: string) => path.join(import.meta.dirname, "files", name);
const foreign = (notation: string) => sample(`foreign.${notation}`);

test("other tools' extensions survive edits and a change of type, and bpmn.io's mark is visible", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  for (const [notation, type, element] of [["bpmn", "Manual task", "manualTask"], ["cmmn", "Human Task", "humanTask"], ["dmn", "", "DMN/20230324/MODEL"]] as const) {
    await modeller.open(foreign(notation));
    await expect(page.locator(`.slot .${notation}`)).toBeVisible();
    if (notation === "dmn") await modeller.press("Requirements");
    await page.locator(".slot .bjs-powered-by").click({ trial: true });
    await modeller.select("work");
    await modeller.fill({ Name: "Geprüft" });
    if (type) {
      await page.locator('.slot .djs-context-pad [data-action="replace"]').click();
      await page.locator(".djs-popup").getByText(type, { exact: true }).first().click();
    }
    const saved = await modeller.save();
    for (const kept of [element, 'name="Geprüft"', 'xmlns:acme="urn:example:acme"', 'acme:owner="Büro"', 'acme:cost="12"', '<acme:form key="f1">', '<acme:field name="a">1 &lt; 2</acme:field>']) {
      expect(saved).toContain(kept);
    }
    await expect(page.locator(".notice")).toBeHidden();
  }
});

test("a broken file gets a message, and leaves the drawing as it was", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  const original = await readFile(foreign("bpmn"), "utf8");
  await modeller.open(foreign("bpmn"));
  await modeller.select("work");
  await modeller.fill({ Name: "<b>Mine</b>" });
  const old = await readFile(sample("camunda-1.1.dmn"), "utf8");
  const broken: [name: string, content: string | Buffer, message: RegExp][] = [
    ["foreign.bpmn", original.slice(0, 400), /foreign\.bpmn:\d+/],
    ["empty.cmmn", "", /empty\.cmmn/],
    ["page.xml", "<html><body/></html>", /page\.xml is XML, but not a BPMN/],
    ["photo.png", Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0xff]), /photo\.png is not a model/],
    ["flow.yaml", "id: flow\nactivities: [{id: a, do: x, next: nowhere}]", /flow\.yaml.*nowhere/],
    ["record.json", '{"rows": [', /Cannot replay record\.json/],
    ["bomb.bpmn", '<!DOCTYPE d [<!ENTITY a "a"><!ENTITY b "&a;&a;">]><definitions>&b;</definitions>', /bomb\.bpmn/],
    ["cut.dmn", old.slice(0, 900), /cut\.dmn:\d+/],
    ["first.dmn", old.replace("20151101/dmn.xsd", "20130901"), /first\.dmn cannot be drawn.*DMN 1\.1 to 1\.5/],
    ["mixed.dmn", old.replace("20151101/dmn.xsd", "20180521/MODEL/"), /mixed\.dmn cannot be drawn/],
  ];
  for (const [name, content, message] of broken) {
    await modeller.drop(name, content);
    await expect(page.locator(".notice")).toContainText(message);
    await expect(modeller.shape("work")).toContainText("<b>Mine</b>");
    await expect(page.locator(".file")).toHaveCount(1);
  }

  await modeller.fill({ Id: "start" });
  await expect(page.locator(".notice")).toContainText("Another element has the id start");
  await expect(modeller.field("Id")).toHaveValue("work");

  await modeller.press("Source");
  const source = page.getByLabel("The text of foreign.bpmn");
  await source.fill((await source.inputValue()).replace("</b:process>", "</b:proces>"));
  await expect(modeller.problems).toContainText("1 error");
  await modeller.press("Diagram");
  await expect(page.locator(".notice")).toContainText("proces");
  await auditPage(page, "modeller-source");
  await page.reload();
  await expect(source).toHaveValue(/<\/b:proces>/);
});

test("files open as people save them, and what an editor would drop is named first", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  const original = await readFile(foreign("bpmn"), "utf8");
  const saved = {
    "windows.bpmn": Buffer.from(`\ufeff${original.replace("UTF-8", "UTF-16").replaceAll("\n", "\r\n")}`, "utf16le"),
    "latin.xml": Buffer.from(original.replace("UTF-8", "ISO-8859-1"), "latin1"),
    "sjis.bpmn": Buffer.from(original.replace("UTF-8", "Shift_JIS").replace("Büro", "").replace("Prüfen", "\x8a\x6d\x94\x46"), "latin1"),
    "MARKED.BPMN": `\ufeff${original}`,
  };
  for (const [name, content] of Object.entries(saved)) {
    await modeller.drop(name, content);
    await expect(page.locator(".file.shown")).toContainText(path.parse(name).name);
    await expect(modeller.shape("work")).toContainText(name === "sjis.bpmn" ? "確認" : "Prüfen");
  }
  await modeller.drop("usual.bpmn", original.replace("</b:task>", '<b:multiInstanceLoopCharacteristics isSequential="false"/></b:task>'));
  await expect(page.locator(".file.shown")).toContainText("usual");
  await expect(page.locator(".notice")).toBeHidden();
  await modeller.drop("rare.bpmn", original.replace("<b:startEvent", '<b:novelty id="new"/><b:startEvent'));
  await expect(page.locator(".notice")).toContainText("cannot hold: <b:novelty>");
  expect(await modeller.save()).toContain("<b:novelty");

  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), modeller.press("Open folder")]);
  await chooser.setFiles(example("change"));
  await expect(modeller.shape("implement")).toBeVisible();
  await modeller.settled();
  await expect(modeller.problems).toContainText("None");
});

test("unsaved work survives a reload, and reaches a second window", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  await modeller.create("Case", "audit");
  await modeller.add("Task", { Name: "Gather", Id: "gather" });
  await modeller.create("Process", "draft");
  await modeller.select("StartEvent_1");
  await modeller.add("Task for the agent", { Id: "write" });
  const other = await page.context().newPage();
  await other.goto(page.url());
  await page.bringToFront();
  await modeller.field("Name").fill("Half typed");
  await expect(other.getByRole("navigation", { name: "Open files" })).toContainText("draft.bpmn");
  await other.getByRole("button", { name: /^draft.bpmn/ }).click();
  await expect(other.locator('.slot [data-element-id="write"]')).toContainText("Half typed");

  await page.reload();
  await expect(modeller.shape("write")).toContainText("Half typed");
  await modeller.press("audit.cmmn (not saved)");
  await expect(modeller.shape("gather")).toContainText("Gather");

  page.once("dialog", (dialog) => void dialog.dismiss());
  await modeller.press("Close audit.cmmn");
  await expect(modeller.shape("gather")).toBeVisible();
  await modeller.save();
  await modeller.press("Close audit.cmmn");
  await expect(other.locator(".file")).toHaveCount(1);
});

test("an edit reaches a second window that is still drawing the file", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  await modeller.create("Case", "audit");
  await modeller.create("Process", "draft");
  await modeller.select("StartEvent_1");
  await modeller.add("Task for the agent", { Id: "write" });
  const other = await page.context().newPage();
  const editorRequested = new Promise<Route>((resolve) => void other.route("**/bpmn-*.js", resolve));
  await other.goto(page.url());
  await other.getByRole("button", { name: /^draft.bpmn/ }).click();
  const held = await editorRequested;

  await page.bringToFront();
  await modeller.field("Name").fill("Typed meanwhile");
  await expect(modeller.shape("write")).toContainText("Typed");
  // News of a later file shows that the other window has had the edit.
  await modeller.create("Case", "later");
  await expect(other.getByRole("navigation", { name: "Open files" })).toContainText("later.cmmn");
  await held.continue();
  await expect(other.locator('.slot [data-element-id="write"]')).toContainText("Typed");
});

test("a file that the user declines to open over unsaved work is not reported as open", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  await modeller.create("Process", "flow");
  const dismissed = page.waitForEvent("dialog").then((dialog) => dialog.dismiss());
  await modeller.drop("flow.yaml", "id: flow\nactivities: [{id: work, do: Work.}]");
  await dismissed;
  await modeller.select("StartEvent_1");
  await expect(modeller.field("Id")).toHaveValue("StartEvent_1");
  await expect(page.locator(".notice")).toBeHidden();
});

test("comments stay with their elements through edits", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  for (const [notation, type] of [["bpmn", "Manual task"], ["cmmn", "Human task"], ["dmn", ""]] as const) {
    // One before each tag, and one after the last.
    let count = 0;
    const noted = `${(await readFile(foreign(notation), "utf8")).replace(/<(?!\?)/g, () => `<!-- note ${++count}: a < b & $& -->\n<`)}<!-- the end -->`;
    await modeller.drop(`noted.${notation}`, noted);
    await expect(page.locator(`.slot .${notation}`)).toBeVisible();
    if (notation === "dmn") await modeller.press("Requirements");
    await modeller.select("work");
    await modeller.fill({ Id: "renamed" });
    if (type) await modeller.change(type);
    const saved = await modeller.save();
    const comments = (xml: string) => xml.match(/<!--.*?-->/g)?.sort();
    expect(comments(saved)).toEqual(comments(noted));
    expect(saved).not.toContain("lockstep-comments");
    await expect(page.locator(".notice")).toBeHidden();
  }

  await modeller.drop("steps.bpmn", `<?xml version="1.0"?>
<!-- Licence -->
<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:ls="urn:lockstep:model:1" id="d"><process id="steps">
  <!-- Why we work -->
  <task id="work"><documentation>Do <!-- inline -->it.</documentation><extensionElements>
    <ls:step id="read">Read.</ls:step> <!-- about reading -->
    <!-- about writing -->
    <ls:step id="write">Write.</ls:step>
  </extensionElements></task>
  <task id="rest"/>
</process></definitions>`);
  await expect(modeller.shape("rest")).toBeVisible();
  await modeller.select("work");
  await modeller.press("Move step 2 up");
  await modeller.fill({ Id: "labour" }, modeller.group("Task"));
  const saved = await modeller.saveInto(lockstep);
  expect(saved.replace(/\s+/g, " ")).toContain('<!-- Why we work --> <task id="labour"> <!-- inline --> <documentation>Do it.</documentation> <extensionElements> ' +
    '<!-- about writing --> <ls:step id="write">Write.</ls:step> <ls:step id="read">Read.</ls:step> <!-- about reading --> </extensionElements>');
  expect(saved).toMatch(/^<\?xml.*\n<!-- Licence -->\n<definitions/);
  await expectScenarioPasses(lockstep, "steps.bpmn", "steps: [{expect: {text: Do it.}}, {complete: [labour, rest], expect: completed}]");
  await modeller.press("Remove step 1");
  await expect(page.locator(".notice")).toContainText('also removed the comment "about writing"');
  await modeller.press("Undo");
  expect(await modeller.save()).toBe(saved);
});

for (const name of ["camunda-1.1.dmn", "plain-1.1.dmn"]) {
  test(`a DMN 1.1 file is opened, tried, edited and saved as DMN 1.3: ${name}`, async ({ page, lockstep }) => {
    const modeller = await Modeller.visit(page, lockstep);
    await modeller.open(sample(name));
    await expect(page.locator(".notice")).toBeHidden();
    await expect(modeller.problems).toContainText("None");
    await modeller.press("Requirements");
    await expect(modeller.shape("route")).toContainText("Route");
    await expect(page.locator(".slot .djs-connection")).toHaveCount(1);
    await auditPage(page, `modeller-${path.parse(name).name}`);
    await modeller.press("Route");
    await page.locator(".slot td").getByText("<= 500").click();
    await page.keyboard.press("End");
    await page.keyboard.press("Backspace");
    await modeller.tab("Run");
    await expect(page.locator(".file.shown")).toContainText("not saved");
    const saved = await modeller.saveInto(lockstep);
    expect(saved).toContain('"https://www.omg.org/spec/DMN/20191111/MODEL/"');
    expect(saved).toMatch(/(&lt;|<)= 50(<|\])/);
    await expect(modeller.problems).toContainText("None");
    expect(saved).not.toMatch(/(feel|tns):\w/);
    for (const [amount, way] of [["50", "pay"], ["51", "assess"]] as const) {
      await modeller.fill({ amount });
      await expect(modeller.panel.locator("output")).toHaveText(`"${way}"`);
      expect(await lockstep.run("decide", name, "--input", `{"amount": ${amount}}`)).toContain(way);
    }
  });
}

test("a decision in one of Camunda's own namespaces is opened, and saved in the standard's", async ({ page, lockstep }) => {
  const modeller = await Modeller.visit(page, lockstep);
  let text = (await readFile(sample("camunda-1.1.dmn"), "utf8")).replace("20151101/dmn.xsd", "20151101/dmn11.xsd");
  for (const name of ["dmn11", "DMN13"]) {
    expect(text).toContain(`/${name}.xsd"`);
    await modeller.drop(`${name}.dmn`, text);
    await expect(page.locator(".file.shown")).toContainText(name);
    await expect(page.locator(".notice")).toBeHidden();
    await modeller.press("Requirements");
    await modeller.select("route");
    await modeller.fill({ Name: name });
    const saved = await modeller.saveInto(lockstep);
    expect(saved).toContain('"https://www.omg.org/spec/DMN/20191111/MODEL/"');
    expect(JSON.parse(await lockstep.run("decide", `${name}.dmn`, "--input", '{"amount": 5}'))).toEqual({ [name]: "pay" });
    text = saved.replace("20191111/MODEL/", "20191111/DMN13.xsd");
  }
});
