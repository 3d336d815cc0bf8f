import type { Drawing, Notation } from "../engine/topics";
import { carryComments } from "./comments";
import type { Editor, Listeners, Opener } from "./editor";

/** Each editor is large, so it is loaded when it is first needed. */
const openers: Record<Notation, () => Promise<{ open: Opener }>> = {
  bpmn: () => import("./bpmn"),
  cmmn: () => import("./cmmn"),
  dmn: () => import("./dmn"),
};

/** Opens a model in a hidden element, so that a failure leaves the page as it was. */
export async function openEditor({ notation, xml }: Drawing, listeners?: Listeners): Promise<Editor> {
  const host = Object.assign(document.createElement("div"), { className: `host ${notation} bio-theme-parent` });
  const offscreen = Object.assign(document.createElement("div"), { className: "backstage" });
  document.body.appendChild(offscreen).append(host);
  try {
    const [marked, restore] = carryComments(xml);
    const { open } = await openers[notation]();
    const editor = await open(host, marked, listeners);
    return { ...editor, save: async () => restore(await editor.save()) };
  } finally {
    host.remove();
    offscreen.remove();
  }
}
