// Written by "lockstep init". To keep your own edits, delete this line.
//
// This plugin passes OpenCode's events to "lockstep hook", in the form of Claude Code's hooks.
// It does nothing where Lockstep is not installed.
import { spawn } from "node:child_process"

const program = "lockstep"
const checkedTools = /^(bash|edit|write|multiedit|patch|apply_patch)$|lockstep/

// runHook returns the hook's answer, or an empty object if there is none.
function runHook(args, payload) {
  return new Promise((resolve) => {
    const child = spawn(program, ["hook", ...args], { cwd: payload.cwd, stdio: ["pipe", "pipe", "ignore"] })
    let output = ""
    child.stdout?.setEncoding("utf8").on("data", (text) => (output += text))
    child.on("error", () => resolve(""))
    child.on("close", () => resolve(output))
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload))
  }).then(JSON.parse).catch(() => ({}))
}

export const Lockstep = async ({ client, directory }) => {
  const chats = new Map()

  // chatOf returns what is known of one of OpenCode's sessions. A sub-agent has one of its own, below the root.
  async function chatOf(id) {
    if (!chats.has(id)) {
      const reply = await client.session.get({ path: { id } }).catch(() => undefined)
      const parent = reply?.data?.parentID
      const root = parent ? (await chatOf(parent)).root : id
      if (!chats.has(id)) chats.set(id, { id, root })
    }
    return chats.get(id)
  }

  function call(chat, args, fields) {
    return runHook(args, {
      client: "opencode",
      session_id: chat.root,
      agent_id: chat.id === chat.root ? undefined : chat.id,
      cwd: directory,
      permission_mode: chat.agent === "plan" ? "plan" : "default",
      ...fields,
    })
  }

  async function start(chat, source) {
    chat.started = true
    const answer = await call(chat, ["session-start"], { source })
    chat.context = answer.hookSpecificOutput?.additionalContext
  }

  // OpenCode cannot be kept from stopping, so the agent is sent back with a new message.
  async function stop(chat) {
    const answer = await call(chat, ["stop", "--timeout", "10m"], { stop_hook_active: chat.sentBack === true })
    chat.sentBack = answer.decision === "block"
    if (answer.systemMessage) {
      await client.tui.showToast({ body: { message: answer.systemMessage, variant: "info" } })
    }
    if (chat.sentBack) {
      const body = { agent: chat.agent, model: chat.model, parts: [{ type: "text", text: answer.reason }] }
      await client.session.promptAsync({ path: { id: chat.id }, body })
    }
  }

  return {
    "chat.message": async ({ sessionID }, { message }) => {
      const chat = await chatOf(sessionID)
      Object.assign(chat, { agent: message.agent, model: message.model, working: true })
      if (!chat.started && chat.id === chat.root) await start(chat, "startup")
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const context = chats.get(sessionID)?.context
      if (context) system.push(context)
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (!checkedTools.test(tool)) return
      const answer = await call(await chatOf(sessionID), ["pre-tool"], { tool_name: tool, tool_input: args })
      const { permissionDecision, permissionDecisionReason } = answer.hookSpecificOutput ?? {}
      if (permissionDecision === "deny") throw new Error(permissionDecisionReason)
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!tool.includes("lockstep")) return
      const chat = await chatOf(sessionID)
      chat.context = undefined // The tool's reply is newer.
      if (tool.endsWith("start_session")) {
        await call(chat, ["post-tool"], { tool_name: tool, tool_input: args, tool_response: result })
      }
    },
    event: async ({ event }) => {
      const chat = chats.get(event.properties?.sessionID)
      if (!chat || chat.id !== chat.root) return
      if (event.type === "session.compacted") await start(chat, "compact")
      if (event.type === "session.error" && event.properties.error?.name !== "ContextOverflowError") chat.working = false
      if (event.type === "session.idle" && chat.working) {
        chat.working = false
        await stop(chat).catch(() => {})
      }
    },
  }
}
