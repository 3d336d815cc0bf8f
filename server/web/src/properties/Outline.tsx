import { useRef, useState } from "preact/hooks";

import type { Board, Shape } from "../editors/board";
import type { Editor } from "../editors/editor";
import { child, text } from "../editors/parts";
import { Select } from "../views/controls";
import { kindOf } from "./Identity";

function nameOf(shape: Shape): string {
  const part = child(shape.businessObject, "definitionRef") ?? shape.businessObject;
  const name = text(shape.businessObject, "name") || text(part, "name");
  if (shape.source && shape.target) return `${nameOf(shape.source)} → ${nameOf(shape.target)}`;
  if (shape.host && !name) return `${kindOf(part)} of ${nameOf(shape.host)}`;
  return name || `${kindOf(part)} (${shape.id})`;
}

/** Controls that select, add, connect, change and delete elements without a mouse. */
export function Outline({ editor, board, runAction }: { editor: Editor; board: Board; runAction: (action: () => void) => void }) {
  const [kind, setKind] = useState("");
  const [target, setTarget] = useState("");
  const [type, setType] = useState("");
  const shapes = board.shapes();
  const selected = board.selected();
  const addition = editor.additions.find(({ label }) => label === kind) ?? editor.additions[0];
  const targets = selected.parent && !selected.waypoints ? shapes.filter((shape) => shape !== selected && !shape.waypoints && board.get("rules").allowed("connection.create", { source: selected, target: shape })) : [];
  const to = targets.find(({ id }) => id === target) ?? targets[0];
  const conversions = board.conversions(selected);
  const conversion = conversions.find(({ label }) => label === type) ?? conversions[0];
  const optionsFor = (list: Shape[]) => list.map((shape): [string, string] => [shape.id, nameOf(shape)]);
  const outline = useRef<HTMLDivElement>(null);
  /** Returns a click handler that makes a change and selects its result. The editor takes the focus for a new label, so the handler returns it to the button or, if that will be disabled or gone, to the list of elements. */
  const changeAndSelect = (make: () => Shape | undefined, focus: "button" | "list" = "button") => ({ currentTarget }: { currentTarget: HTMLElement }) =>
    runAction(() => {
      board.reveal(make()?.id ?? "");
      (focus === "list" ? outline.current?.querySelector("select") : currentTarget)?.focus({ preventScroll: true });
    });
  const remove = () => {
    board.get("modeling").removeElements([selected]);
    return undefined;
  };
  return (
    <div class="section outline" ref={outline}>
      <div class="inline">
        <Select label="Element" value={selected.parent ? selected.id : ""} set={(id) => board.reveal(id)} options={[["", "The whole model"], ...optionsFor(shapes.toSorted((a, b) => Number(!!a.waypoints) - Number(!!b.waypoints)))]} />
        <button class="button" disabled={!selected.parent} onClick={changeAndSelect(remove, "list")}>Delete</button>
      </div>
      <details>
        <summary>Add, connect and change</summary>
        <div class="inline">
          <Select label="New element" value={addition?.label ?? ""} set={setKind} options={editor.additions.map(({ label }) => label)} />
          <button class="button" onClick={changeAndSelect(() => addition?.add(selected))}>Add</button>
        </div>
        {to && (
          <div class="inline">
            <Select label="Connect to" value={to.id} set={setTarget} options={optionsFor(targets)} />
            <button class="button" onClick={changeAndSelect(() => board.get("modeling").connect(selected, to), "list")}>Connect</button>
          </div>
        )}
        {conversion && (
          <div class="inline">
            <Select label="Change to" value={conversion.label} set={setType} options={conversions.map(({ label }) => label)} />
            <button class="button" onClick={changeAndSelect(() => conversion.action() ?? selected)}>Change</button>
          </div>
        )}
      </details>
    </div>
  );
}
