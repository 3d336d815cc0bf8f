// The elements that can be added to a process without a mouse, and where each is placed.
import type { Board, Shape } from "./board";
import { place, type Addition } from "./editor";
import { is } from "./parts";

type Add = (board: Board, anchor: Shape) => Shape;

const isA = (shape: Shape | undefined, ...types: string[]) => is(shape?.businessObject, ...types);

/** A collapsed pool has no process and can hold nothing, so it does not count. */
const isPool = (shape: Shape) => shape.businessObject.processRef !== undefined;

const selfAndAncestors = (shape?: Shape): Shape[] => (shape ? [shape, ...selfAndAncestors(shape.parent)] : []);

/** Adds a flow node after the anchor, connected to it. If nothing can follow the anchor, it goes in a free spot of the anchor's pool or subprocess. */
const node = (type: string, more?: object): Add => (board, anchor) => {
  const shape = board.get("elementFactory").createShape({ type, ...more });
  if (anchor.parent && isA(anchor, "bpmn:FlowNode") && !isA(anchor, "bpmn:EndEvent") && type !== "bpmn:StartEvent") return board.get("autoPlace").append(anchor, shape);
  const root = board.get("canvas").getRootElement();
  const pools = isA(root, "bpmn:Collaboration") ? board.shapes().filter(isPool) : [];
  const container = [...selfAndAncestors(anchor), ...pools].find((each) => each.parent && (isPool(each) || (isA(each, "bpmn:SubProcess") && !each.collapsed)));
  const row = isA(anchor, "bpmn:Lane") ? anchor : container;
  return place(board, shape, container ?? root, row && row.y + (row.height - shape.height) / 2);
};

const subprocess: Add = (board, anchor) => {
  const shape = node("bpmn:SubProcess", { isExpanded: true })(board, anchor);
  board.get("modeling").createShape(board.get("elementFactory").createShape({ type: "bpmn:StartEvent" }), { x: shape.x + 50, y: shape.y + shape.height / 2 }, shape);
  return shape;
};

/** Adds a boundary event at the first free place along the activity's lower edge, or else along its upper one. */
const boundary = (eventDefinitionType: string): Add => (board, host) => {
  if (!host.parent || !isA(host, "bpmn:Activity")) throw new Error("A boundary event belongs to an activity. Select a task or a subprocess first.");
  const step = 40;
  const along = Array.from({ length: Math.floor(host.width / step) + 1 }, (_, i) => host.x + host.width - 10 - i * step).filter((x) => x >= host.x);
  const places = [host.y + host.height, host.y].flatMap((y) => along.map((x) => ({ x, y })));
  const free = places.find(({ x, y }) => !host.attachers?.some((other) => Math.hypot(other.x + other.width / 2 - x, other.y + other.height / 2 - y) < other.width));
  if (!free) throw new Error("This activity has no room for another boundary event. Delete one, or put the activity in a subprocess.");
  return board.get("modeling").createShape(board.get("elementFactory").createShape({ type: "bpmn:BoundaryEvent", eventDefinitionType }), free, host, { attach: true });
};

function boundsOf(shapes: Shape[]) {
  if (shapes.length === 0) return { x: 0, y: 0, width: 0, height: 0 };
  const x = Math.min(...shapes.map((each) => each.x));
  const y = Math.min(...shapes.map((each) => each.y));
  return { x, y, width: Math.max(...shapes.map((each) => each.x + each.width)) - x, height: Math.max(...shapes.map((each) => each.y + each.height)) - y };
}

/** The first pool goes around the existing process, and each further one below the rest. */
const pool: Add = (board) => {
  const root = board.get("canvas").getRootElement();
  if (isA(root, "bpmn:SubProcess")) throw new Error("A pool cannot be inside a subprocess. Go back to the whole process first.");
  const { x, y, width, height } = boundsOf(root.children?.filter(({ waypoints }) => !waypoints) ?? []);
  const first = isA(root, "bpmn:Process");
  const margin = 60;
  const size = { width: Math.max(600, first ? width + 3 * margin : width), height: Math.max(300, first ? height + 2 * margin : 0) };
  const middle = first ? { x: x - 1.5 * margin + size.width / 2, y: y + height / 2 } : { x: x + size.width / 2, y: y + height + margin + size.height / 2 };
  return board.get("modeling").createShape(board.get("elementFactory").createParticipantShape({ ...size, isExpanded: true }), middle, root);
};

const lane: Add = (board, anchor) => {
  if (!isA(anchor, "bpmn:Lane") && !isPool(anchor)) throw new Error("A lane belongs to a pool. Select a pool or one of its lanes first.");
  return board.get("modeling").addLane(anchor, "bottom");
};

const kinds: Record<string, Add> = {
  "Task for the agent": node("bpmn:Task"),
  Checkpoint: node("bpmn:UserTask"),
  Connector: node("bpmn:ServiceTask"),
  Decision: node("bpmn:BusinessRuleTask"),
  Script: node("bpmn:ScriptTask"),
  "Call to a workflow": node("bpmn:CallActivity"),
  Subprocess: subprocess,
  "Exclusive gateway": node("bpmn:ExclusiveGateway"),
  "Parallel gateway": node("bpmn:ParallelGateway"),
  "Inclusive gateway": node("bpmn:InclusiveGateway"),
  Timer: node("bpmn:IntermediateCatchEvent", { eventDefinitionType: "bpmn:TimerEventDefinition" }),
  "Wait for a message": node("bpmn:IntermediateCatchEvent", { eventDefinitionType: "bpmn:MessageEventDefinition" }),
  "Boundary error": boundary("bpmn:ErrorEventDefinition"),
  "Boundary timer": boundary("bpmn:TimerEventDefinition"),
  "Boundary message": boundary("bpmn:MessageEventDefinition"),
  Start: node("bpmn:StartEvent"),
  End: node("bpmn:EndEvent"),
  Pool: pool,
  Lane: lane,
};

export const additionsTo = (board: Board): Addition[] => Object.entries(kinds).map(([label, add]) => ({ label, add: (anchor) => add(board, anchor) }));
