import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

import { write } from "./support/sessions";
import { expect, auditPage, test } from "./support/test";

const calling = (name: string, args: object) => [{ id: name, type: "function", function: { name, arguments: JSON.stringify(args) } }];

test("a model's turns show with their tokens and spend, and a person approves its tool call", async ({ page, lockstep }) => {
  const replies = [
    { content: "I will read the changelog first.", tool_calls: calling("fs_read", { path: "CHANGELOG.md" }) },
    { tool_calls: calling("fs_write", { path: "CHANGELOG.md", text: "Renamed --dry to --dry-run." }) },
    { content: "The changelog <b>has</b> it." },
  ];
  const model = createServer((_, response) => {
    const reply = replies.shift();
    const choices = [{ message: { role: "assistant", ...reply }, finish_reason: reply?.tool_calls ? "tool_calls" : "stop" }];
    response.setHeader("Content-Type", "application/json").end(JSON.stringify({ choices, usage: { prompt_tokens: 10_000, completion_tokens: 2_000 } }));
  }).unref();
  await once(model.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${String((model.address() as AddressInfo).port)}`;
  await write(lockstep, "CHANGELOG.md", "Nothing yet.");
  await write(lockstep, ".lockstep/config.yaml", `network: {allow: ["${host}"]}`);
  await write(lockstep, "changelog.yaml", `id: changelog
activities:
  - {id: note, name: Note the change, connector: "agent:run", with: {spec: scribe, input: The flag was renamed.}, result: noted}
`);
  await write(lockstep, "agents/scribe.yaml", `provider: openai
base_url: http://${host}/v1
model: any
prompt: Keep the changelog.
tools: [fs:read, fs:write]
approval: [fs:write]
limits: {turns: 4, deadline: 10m}
prices: {input: 3, output: 15}
`);
  await lockstep.run("trust", "--yes");
  await lockstep.runWithProviders("run", "changelog.yaml", "--goal", "Note the renamed flag");

  await page.goto(await lockstep.start("ui", "--http", "127.0.0.1:0"));
  await page.getByRole("link", { name: "Note the renamed flag" }).click();
  await expect(page.locator("#figures")).toContainText(/Model turns\s*2\s*Tokens\s*24,000\s*Spend\s*0.1200/);
  await auditPage(page, "session-agent");

  await page.getByRole("button", { name: "Approve" }).click();
  await expect(page.getByRole("button", { name: "Approve" })).toBeHidden();
  await lockstep.runWithProviders("run", "--resume", "latest");
  await expect(page.locator("#figures")).toContainText(/Model turns\s*3\s*Tokens\s*36,000\s*Spend\s*0.1800/);
  await expect(page.getByRole("region", { name: "Timeline" })).toContainText("The changelog <b>has</b> it.");
  await auditPage(page, "session-agent-ended");
});
