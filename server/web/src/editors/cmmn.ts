import Modeler from "cmmn-js/lib/Modeler";
import Viewer from "cmmn-js/lib/NavigatedViewer";

import { Board, type Shape } from "./board";
import { listen, place, type Opener } from "./editor";
import { child, children, copyExtension, create, is, text, type Part } from "./parts";

const kinds = [
  ["Task", "cmmn:Task"],
  ["Checkpoint", "cmmn:HumanTask"],
  ["Decision", "cmmn:DecisionTask"],
  ["Call to a process", "cmmn:ProcessTask"],
  ["Call to a case", "cmmn:CaseTask"],
  ["Milestone", "cmmn:Milestone"],
  ["Stage", "cmmn:Stage"],
  ["Timer", "cmmn:TimerEventListener"],
  ["User event", "cmmn:UserEventListener"],
] as const;

const criteria = [["Entry criterion", "cmmn:EntryCriterion", 0], ["Exit criterion", "cmmn:ExitCriterion", 1]] as const;

// cmmn-js measures text in this element. It would create it with a style attribute, which the page's content security policy forbids.
document.body.append(Object.assign(document.createElementNS("http://www.w3.org/2000/svg", "svg"), { id: "helper-svg" }));

export const open: Opener = async (host, xml, listeners) => {
  // By default the canvas reports a scroll or a zoom 300 ms late, which closes a label editor that was opened in the meantime.
  const diagram = new (listeners ? Modeler : Viewer)({ container: host, keyboard: { bindTo: host }, canvas: { deferUpdate: false } });
  await new Promise<void>((resolve, reject) => diagram.importXML(xml, (error) => (error ? reject(error) : resolve())));
  const board = new Board(diagram);
  // This older diagram-js knows neither the newer one's theme nor its focusable canvas.
  host.querySelector(".djs-container")?.classList.add("djs-parent");
  const canvas = host.querySelector<SVGElement>(".djs-container > svg");
  canvas?.setAttribute("tabindex", "0");
  canvas?.addEventListener("mousedown", () => canvas.focus({ preventScroll: true }), true);
  if (listeners) {
    listen(board, listeners);
    keepExtensions({ cmmnReplace: diagram.get("cmmnReplace"), replace: diagram.get("replace") } as Replacers);
    keepApplicabilityRules(board);
  }
  return {
    notation: "cmmn",
    host,
    additions: [
      ...kinds.map(([label, type]) => ({ label, add: (anchor: Shape) => place(board, board.get("elementFactory").createPlanItemShape(type), stageFor(board, anchor)) })),
      { label: "Discretionary task", add: (anchor) => place(board, board.get("elementFactory").createDiscretionaryItemShape("cmmn:Task"), stageFor(board, anchor)) },
      ...criteria.map(([label, type, side]) => ({ label, add: (item: Shape) => attach(board, type, item, side) })),
    ],
    board: () => board,
    history: () => listeners && board.get("commandStack"),
    views: () => [],
    show: () => Promise.resolve(),
    mark: (layer, marks) => board.mark(layer, marks),
    reveal: (element) => board.reveal(element),
    save: () => new Promise((resolve, reject) => diagram.saveXML({ format: true }, (error, saved) => (error ? reject(error) : resolve(saved)))),
    destroy: () => diagram.destroy(),
  };
};

/** Puts a criterion on an item's left side (0) or its right (1). */
function attach(board: Board, type: string, item: Shape, side: number): Shape {
  if (!item.parent || !item.businessObject.definitionRef) throw new Error("A criterion belongs to an item. Select a task, a stage or a milestone first.");
  const x = item.x + side * item.width;
  const taken = item.attachers?.filter((other) => Math.abs(other.x + other.width / 2 - x) < 1).length ?? 0;
  const y = item.y + item.height / 2 + Math.ceil(taken / 2) * (taken % 2 ? -28 : 28);
  return board.get("modeling").createShape(board.get("elementFactory").createCriterionShape(type), { x, y }, item, { attach: true });
}

/** Returns the stage to add an item to: the anchor, its parent, or else the first stage in the diagram. */
function stageFor(board: Board, anchor: Shape): Shape {
  const isStage = (shape?: Shape) => is(shape?.businessObject, "cmmn:Stage") || is(child(shape?.businessObject, "definitionRef"), "cmmn:Stage");
  const stage = [anchor, anchor.parent, ...board.shapes()].find(isStage);
  if (!stage) throw new Error("The diagram has no case to add this to. Take a case plan model from the palette first.");
  return stage;
}

/** Moves an item's rules with it to another planning table. By default cmmn-js leaves them behind, and drops them with the table once that is empty. */
function keepApplicabilityRules(board: Board): void {
  const within = (part: Part | undefined, table: Part): boolean => part !== undefined && (part === table || within(part.$parent, table));
  const priorityBeforeSave = 10_000;
  board.get("eventBus").on("commandStack.changed", priorityBeforeSave, () => {
    const items = board.shapes().map(({ businessObject }) => businessObject);
    const rulesOf = (item: Part) => children(item, "applicabilityRuleRefs");
    for (const [item, rule] of items.flatMap((each) => rulesOf(each).map((own) => [each, own] as const))) {
      const from = rule.$parent;
      const to = item.$parent;
      if (!from || !to || items.some((other) => rulesOf(other).includes(rule) && within(other, from))) continue;
      from.applicabilityRules = children(from, "applicabilityRules").filter((other) => other !== rule);
      rule.$parent = to;
      to.applicabilityRules = [...children(to, "applicabilityRules"), rule];
    }
  });
}

interface Replacers {
  cmmnReplace: { replacePlanItemDefinition: (definition: Part, type?: string) => Part };
  replace: { replaceElement: (shape: Shape, by: { businessObject: Part }, hints: unknown) => Shape };
}

/** Preserves extensions when cmmn-js changes an item's type or copies a definition. By default it keeps little more than the name. */
function keepExtensions({ cmmnReplace, replace }: Replacers): void {
  const copyDefinition = cmmnReplace.replacePlanItemDefinition;
  const replaceElement = replace.replaceElement;
  cmmnReplace.replacePlanItemDefinition = (definition, type) => copyExtras(definition, copyDefinition(definition, type));
  replace.replaceElement = (shape, by, hints) => {
    copyExtras(shape.businessObject, by.businessObject);
    const definition = child(shape.businessObject, "definitionRef");
    const newDefinition = child(by.businessObject, "definitionRef");
    if (definition && newDefinition) copyExtras(definition, newDefinition);
    return replaceElement.call(replace, shape, by, hints);
  };
}

/** Copies attributes, documentation and extensions to a replacement part, and returns it. */
function copyExtras(from: Part, to: Part): Part {
  if (from === to) return to;
  Object.assign(to.$attrs ?? {}, from.$attrs);
  if (is(from, "cmmn:DiscretionaryItem") && is(to, "cmmn:DiscretionaryItem")) to.applicabilityRuleRefs = children(from, "applicabilityRuleRefs");
  to.documentation = children(from, "documentation").map((each) => create(to, "cmmn:Documentation", { text: text(each, "text") }));
  const values = children(child(from, "extensionElements"), "values");
  if (values.length > 0) {
    const holder = create(to, "cmmn:ExtensionElements");
    to.extensionElements = Object.assign(holder, { values: values.map((each) => copyExtension(each, holder) ?? each) });
  }
  return to;
}
