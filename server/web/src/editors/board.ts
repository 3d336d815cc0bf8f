import { child, text, type Change, type Part } from "./parts";

/** An element of a diagram-js canvas: a node, a connection or a label. */
export interface Shape {
  id: string;
  type: string;
  businessObject: Part;
  parent?: Shape;
  children?: Shape[];
  labelTarget?: Shape;
  host?: Shape;
  attachers?: Shape[];
  source?: Shape;
  target?: Shape;
  hidden?: boolean;
  collapsed?: boolean;
  waypoints?: { x: number; y: number }[];
  x: number;
  y: number;
  width: number;
  height: number;
}

export type Tone = "passed" | "fired" | "open" | "false" | "warning" | "error";

/** A colour or a badge on an element, which shows a problem or the state of a run. */
export interface Mark {
  element: string;
  tone?: Tone;
  badge?: { text: string; tone: Tone; title?: string };
  /** A row of the element's decision table, from 1. */
  rule?: number;
}

interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** A type that an element can be changed to. */
interface Conversion {
  label: string;
  action(): Shape | undefined;
}

type Listener = (event: never) => unknown;

/** The services that both versions of diagram-js have: the old one under cmmn-js, and the new one under the other editors. */
interface Services {
  canvas: {
    getRootElement(): Shape;
    findRoot?(shape: Shape): Shape | undefined;
    setRootElement(root: Shape): void;
    addMarker(shape: Shape, marker: string): void;
    removeMarker(shape: Shape, marker: string): void;
    resized(): void;
    zoom(level?: number): number;
    viewbox(box?: Box): Box & { scale: number; inner: Box; outer: Box };
  };
  elementRegistry: { getAll(): Shape[] };
  selection: { get(): Shape[]; select(shape: Shape | null): void };
  overlays: { add(shape: Shape, type: string, overlay: object): string; remove(filter: { type: string }): void };
  eventBus: { on(event: string | string[], ...listener: [Listener] | [priority: number, Listener]): void };
  commandStack: History & { register(name: string, handler: object): void; execute(name: string, context: object): void };
  rules: { allowed(action: string, context: object): unknown };
  modeling: {
    updateProperties(target: Shape | Part, properties: object, redrawn?: Shape): void;
    createShape(shape: Shape, position: { x: number; y: number }, parent: Shape, hints?: object): Shape;
    connect(source: Shape, target: Shape): Shape;
    addLane(anchor: Shape, side: "bottom"): Shape;
    removeElements(shapes: Shape[]): void;
  };
  elementFactory: Record<"createShape" | "createParticipantShape", (properties: object) => Shape> &
    Record<"createPlanItemShape" | "createDiscretionaryItemShape" | "createCriterionShape", (type: string) => Shape>;
  replaceMenuProvider: { getPopupMenuEntries?(shape: Shape): Record<string, Conversion>; getEntries?(shape: Shape): Conversion[] };
  drdReplace: { replaceElement(shape: Shape, by: object): Shape };
  autoPlace: { append(source: Shape, shape: Shape): Shape };
}

export interface History {
  undo(): void;
  redo(): void;
  canUndo(): boolean;
  canRedo(): boolean;
}

interface Edit {
  shape: Shape;
  changes: Change[];
  inverse?: Change[];
}

/** Applies changes, and returns the changes that undo them. */
function apply(changes: Change[]): Change[] {
  const inverse: Change[] = [];
  for (const [target, values] of changes) {
    inverse.unshift([target, Object.fromEntries(Object.keys(values).map((name) => [name, target[name]]))]);
    for (const [name, value] of Object.entries(values)) {
      if (value === undefined) Reflect.deleteProperty(target, name);
      else target[name] = value;
    }
  }
  return inverse;
}

/** Returns the ids that the engines may know a shape by. In a case, these include the ids of what the shape refers to. */
function idsOf({ id, businessObject }: Shape): string[] {
  return [id, ...["definitionRef", "sentryRef", "cmmnElementRef"].map((reference) => text(child(businessObject, reference), "id"))];
}

/** A typed wrapper around an editor's diagram-js canvas. */
export class Board {
  private readonly marked = new Map<string, [Shape, string][]>();
  private destroyed = false;
  private followed = "";

  constructor(private readonly diagram: { get(service: string): unknown }) {
    this.get("eventBus").on("diagram.destroy", () => {
      this.destroyed = true;
    });
  }

  get<Name extends keyof Services>(service: Name): Services[Name] {
    return this.diagram.get(service) as Services[Name];
  }

  /** Registers the command that {@link change} needs. */
  allowChanges(): void {
    this.get("commandStack").register("lockstep.change", {
      execute: (edit: Edit) => {
        edit.inverse = apply(edit.changes);
        return edit.shape;
      },
      revert: (edit: Edit) => {
        apply(edit.inverse ?? []);
        return edit.shape;
      },
    });
  }

  /** Changes the model as one step that can be undone, and draws the shape again. */
  change(shape: Shape, changes: Change[]): void {
    this.get("commandStack").execute("lockstep.change", { shape, changes });
  }

  shapes(): Shape[] {
    return this.get("elementRegistry").getAll().filter((shape) => shape.parent && !shape.labelTarget && !shape.hidden);
  }

  /** Returns the selected shape. If none or several are selected, it returns the diagram's root. */
  selected(): Shape {
    const [first, ...others] = this.get("selection").get();
    return first && others.length === 0 ? (first.labelTarget ?? first) : this.get("canvas").getRootElement();
  }

  /** Returns the types that the editor's own menu can change a shape to. */
  conversions(shape: Shape): Conversion[] {
    if (!shape.parent || shape.waypoints) return [];
    const menu = this.get("replaceMenuProvider");
    const entries = Object.values(menu.getPopupMenuEntries?.(shape) ?? menu.getEntries?.(shape) ?? []);
    return entries.map((entry) => ({ ...entry, label: entry.label.replace(/ [A-Z]/g, (initial) => initial.toLowerCase()) }));
  }

  /** Selects an element and scrolls it into view. Returns whether the diagram has it. */
  reveal(id: string): boolean {
    const shape = this.shapes().find((each) => idsOf(each).includes(id) && id !== "");
    if (shape) this.scrollTo(shape);
    this.get("selection").select(shape ?? null);
    return shape !== undefined;
  }

  /** Scrolls an element into view, now and after each fit that cannot show the entire diagram. */
  follow(id: string): void {
    this.followed = id;
    if (this.destroyed) return;
    const shape = this.shapes().find((each) => each.id === id);
    if (shape) this.scrollTo(shape);
  }

  private scrollTo(shape: Shape): void {
    const canvas = this.get("canvas");
    const root = canvas.findRoot?.(shape);
    if (root && root !== canvas.getRootElement()) canvas.setRootElement(root);
    const { x, y } = middleOf(shape);
    const view = canvas.viewbox();
    const margin = 50;
    if (!view.width) return; // it is not shown
    if (x < view.x + margin || x > view.x + view.width - margin || y < view.y + margin || y > view.y + view.height - margin) {
      canvas.viewbox({ x: x - view.width / 2, y: y - view.height / 2, width: view.width, height: view.height });
    }
  }

  /** Shows the entire diagram, clear of the palette. If that needs less than the minimum scale, it shows the diagram's beginning. */
  fit(palette: { left: number; top: number }, minScale: number): void {
    const canvas = this.get("canvas");
    canvas.resized();
    const { inner, outer } = canvas.viewbox();
    const margin = 28;
    const room = { width: outer.width - palette.left - 2 * margin, height: outer.height - palette.top - 2 * margin };
    if (room.width <= 0 || room.height <= 0) return;
    const scale = Math.max(minScale, Math.min(1, room.width / (inner.width || 1), room.height / (inner.height || 1)));
    // A new, nearly empty drawing goes on the left, since it will grow to the right.
    const left = palette.left + margin + (inner.width < 100 ? margin : Math.max(0, room.width - inner.width * scale) / 2);
    const top = palette.top + margin + Math.max(0, room.height - inner.height * scale) / 2;
    canvas.viewbox({ x: inner.x - left / scale, y: inner.y - top / scale, width: outer.width / scale, height: outer.height / scale });
    if (scale === minScale) this.follow(this.followed);
  }

  zoom(factor: number): void {
    const canvas = this.get("canvas");
    canvas.zoom(Math.min(4, Math.max(0.1, canvas.zoom() * factor)));
  }

  /** Replaces the marks of one layer. */
  mark(layer: string, marks: Mark[]): void {
    if (this.destroyed) return;
    const canvas = this.get("canvas");
    const overlays = this.get("overlays");
    const shapes = this.shapes();
    const present = new Set(shapes);
    for (const [shape, marker] of this.marked.get(layer) ?? []) {
      if (present.has(shape)) canvas.removeMarker(shape, marker);
    }
    overlays.remove({ type: layer });
    const byID = new Map<string, Shape[]>();
    for (const shape of shapes) {
      for (const id of idsOf(shape).filter(Boolean)) byID.set(id, [...(byID.get(id) ?? []), shape]);
    }
    const marked: [Shape, string][] = [];
    for (const { element, tone, badge } of marks) {
      for (const shape of byID.get(element) ?? []) {
        if (tone) marked.push([shape, `${layer}-${tone}`]);
        if (tone && shape.children?.some(({ hidden }) => !hidden)) marked.push([shape, `${layer}-holder`]);
        if (!badge) continue;
        const html = Object.assign(document.createElement("span"), { className: `badge ${layer} ${badge.tone}`, textContent: badge.text, title: badge.title ?? "" });
        html.dataset.for = shape.id;
        overlays.add(shape, layer, { html, position: badgePosition(shape, layer), scale: { min: 0.75, max: 1.2 }, show: { minZoom: 0 } });
      }
    }
    for (const [shape, marker] of marked) canvas.addMarker(shape, marker);
    this.marked.set(layer, marked);
  }
}

function middleOf({ waypoints, x, y, width, height }: Shape): { x: number; y: number } {
  const half = Math.floor((waypoints?.length ?? 0) / 2);
  const a = waypoints?.[half - 1];
  const b = waypoints?.[half];
  return a && b ? { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 } : { x: x + width / 2, y: y + height / 2 };
}

/** Returns a badge's offset from the shape's top left corner. A problem goes at the top right, and any other badge at the top centre. */
function badgePosition(shape: Shape, layer: string): { left: number; top: number } {
  if (!shape.waypoints) return { left: layer === "problems" ? shape.width : shape.width / 2, top: 0 };
  const { x, y } = middleOf(shape);
  return { left: x - Math.min(...shape.waypoints.map((point) => point.x)), top: y - Math.min(...shape.waypoints.map((point) => point.y)) };
}
