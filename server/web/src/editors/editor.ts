// What the editors of the three notations have in common. They import this module, so it must not import them: open.ts does.
import type { Notation } from "../engine/topics";
import type { Board, History, Mark, Shape } from "./board";

/** Something that can be added to a diagram without a mouse. */
export interface Addition {
  label: string;
  add(anchor: Shape): Shape;
}

export interface Listeners {
  /** The model has changed. */
  edited(): void;
  /** The selection or the view has changed. */
  moved(): void;
}

/** One model in the editor of its notation. */
export interface Editor {
  readonly notation: Notation;
  readonly host: HTMLElement;
  readonly additions: Addition[];
  /** Returns undefined while a decision's table or expression is shown. */
  board(): Board | undefined;
  history(): History | undefined;
  views(): { id: string; name: string; shown: boolean }[];
  show(view: string): Promise<unknown>;
  mark(layer: string, marks: Mark[]): void;
  reveal(element: string): void;
  save(): Promise<string>;
  destroy(): void;
}

/** Without listeners, the editor only shows the model. */
export type Opener = (host: HTMLElement, xml: string, listeners?: Listeners) => Promise<Editor>;

/** Makes a board editable, and passes its events on to the listeners. */
export function listen(board: Board, listeners: Listeners): void {
  board.allowChanges();
  board.get("eventBus").on("commandStack.changed", () => listeners.edited());
  board.get("eventBus").on(["selection.changed", "root.set"], () => listeners.moved());
}

/** Places a shape in the first free spot of a parent, row by row, from the top or from a given height. */
export function place(board: Board, shape: Shape, parent: Shape, top?: number): Shape {
  const others = (parent.children ?? []).filter((other) => !other.waypoints && !other.type.endsWith("Lane"));
  const gap = 70;
  const area = parent.parent ? parent : { x: Math.min(100, ...others.map(({ x }) => x - gap)), y: Math.min(100, ...others.map(({ y }) => y - gap)), width: 900 };
  const isOccupied = (x: number, y: number) =>
    others.some((other) => x < other.x + other.width + gap && other.x < x + shape.width + gap && y < other.y + other.height + gap && other.y < y + shape.height + gap);
  let x = area.x + gap;
  let y = top ?? area.y + gap;
  while (isOccupied(x, y)) {
    x += gap / 2;
    if (x + shape.width + gap > area.x + area.width) {
      x = area.x + gap;
      y += gap / 2;
    }
  }
  return board.get("modeling").createShape(shape, { x: x + shape.width / 2, y: y + shape.height / 2 }, parent);
}
