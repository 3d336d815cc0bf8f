import Modeler from "dmn-js/lib/Modeler";
import { StyleModule } from "style-mod";

import { Board, type History, type Mark } from "./board";
import { upgrade } from "./dmn-upgrade";
import { place, type Opener } from "./editor";

// The cell editor would add a style element, which the content security policy forbids. Given a root with no head, it adopts a style sheet instead.
const mount = StyleModule.mount.bind(StyleModule);
const headless = Object.defineProperty({ ownerDocument: document }, "adoptedStyleSheets", {
  get: () => document.adoptedStyleSheets,
  set: (sheets: CSSStyleSheet[]) => {
    document.adoptedStyleSheets = sheets;
  },
});
StyleModule.mount = (_, modules) => mount(headless as unknown as ShadowRoot, modules);

const kinds = [["Decision", "dmn:Decision"], ["Input", "dmn:InputData"], ["Knowledge model", "dmn:BusinessKnowledgeModel"]] as const;

/** dmn-js reads only DMN 1.3. A file of 1.2, 1.4 or 1.5 is given this namespace while it is open, and is saved with its own. */
const editableNamespace = "https://www.omg.org/spec/DMN/20191111/";

const changeVersion = (xml: string, from: string, to: string) => xml.replaceAll(`${from}MODEL/`, `${to}MODEL/`).replaceAll(`${from}DMNDI/`, `${to}DMNDI/`);

export const open: Opener = async (host, xml, listeners) => {
  const namespace = new DOMParser().parseFromString(xml, "text/xml").documentElement.namespaceURI ?? "";
  const version = namespace.endsWith("/MODEL/") ? namespace.replace(/MODEL\/$/, "") : undefined;
  const modeler = new Modeler({ container: host });
  const layers = new Map<string, Mark[]>();
  const rows = new CSSStyleSheet();
  let requirements: Board | undefined;
  const board = () => {
    const viewer = modeler.getActiveViewer();
    if (!viewer || modeler.getActiveView()?.type !== "drd") return undefined;
    requirements ??= new Board(viewer);
    return requirements;
  };
  const redrawMarks = () => {
    for (const [layer, marks] of layers) board()?.mark(layer, marks);
    rows.replaceSync([...layers.values()].flat().map((mark) => rowStyle(mark, modeler.getActiveView()?.id)).join(""));
  };
  let ready = false;
  modeler.on("viewer.created", ({ viewer }) => {
    viewer.on("selection.changed", () => listeners?.moved());
    // Clearing the history, as a change of view does, is not an edit.
    for (const event of ["executed", "reverted"]) viewer.on(`commandStack.${event}`, () => queueMicrotask(() => ready && listeners?.edited()));
  });
  modeler.on("views.changed", () => {
    redrawMarks();
    labelIndexColumn(host);
    listeners?.moved();
  });
  await modeler.importXML(version ? changeVersion(xml, version, editableNamespace) : await upgrade(xml));
  const show = async (id: string) => {
    const view = modeler.getViews().find((each) => each.id === id);
    if (view) await modeler.open(view);
    labelIndexColumn(host);
  };
  const logic = modeler.getViews().filter(({ type }) => type !== "drd");
  if (logic[0] && logic.length === 1) await show(logic[0].id);
  ready = true;
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, rows];
  return {
    notation: "dmn",
    host,
    additions: kinds.map(([label, type]) => ({
      label,
      add: (root) => {
        const drawn = new Board({ get: (service) => modeler.getActiveViewer()?.get(service) });
        const shape = place(drawn, drawn.get("elementFactory").createShape({ type }), root.parent ?? root);
        return type === "dmn:Decision" ? drawn.get("drdReplace").replaceElement(shape, { type, table: true, expression: false }) : shape;
      },
    })),
    board,
    history: () => modeler.getActiveViewer()?.get("commandStack") as History | undefined,
    views: () => modeler.getViews().map(({ id, name, type }) => ({ id, name: type === "drd" ? "Requirements" : name || id, shown: id === modeler.getActiveView()?.id })),
    show,
    mark: (layer, marks) => {
      layers.set(layer, marks);
      redrawMarks();
    },
    reveal: (element) => {
      const requirementsBoard = board();
      if (requirementsBoard) requirementsBoard.reveal(element);
      else void show(element);
    },
    save: async () => changeVersion((await modeler.saveXML({ format: true })).xml, editableNamespace, version ?? editableNamespace),
    destroy: () => {
      document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => sheet !== rows);
      modeler.destroy();
    },
  };
};

/** A screen reader needs a name for the column of the rules' numbers. */
function labelIndexColumn(host: HTMLElement): void {
  host.querySelector("th.index-column:empty")?.append(Object.assign(document.createElement("span"), { className: "unseen", textContent: "Rule" }));
}

/** Returns the CSS that marks a row. The table keeps redrawing its rows, so a class on a row would not last. */
function rowStyle({ element, rule, tone }: Mark, shown?: string): string {
  const row = rule ? `tr:nth-child(${rule})` : `tr:has([data-element-id="${CSS.escape(element)}"])`;
  if (!tone || (rule && element !== shown)) return "";
  return `.host.dmn .tjs-table tbody ${row} td { background: var(--${tone === "error" ? "bad" : tone === "warning" ? "warn" : "good"}-fill) !important }`;
}
