import Modeler from "bpmn-js/lib/Modeler";
import Viewer from "bpmn-js/lib/NavigatedViewer";

import { Board } from "./board";
import { additionsTo } from "./bpmn-additions";
import { listen, type Opener } from "./editor";
import { child, children, copyExtension, is, text, type Part } from "./parts";

export const open: Opener = async (host, xml, listeners) => {
  const diagram = listeners ? new Modeler({ container: host }) : new Viewer({ container: host });
  await diagram.importXML(xml);
  const board = new Board(diagram);
  if (listeners) {
    listen(board, listeners);
    keepExtensions(board);
  }
  // A subprocess's diagram is not a view of its own, since it is opened from the subprocess's shape.
  const diagrams = children(diagram.getDefinitions() as Part, "diagrams").filter((each) => is(subjectOf(each), "bpmn:Process", "bpmn:Collaboration"));
  let shown = diagrams[0];
  return {
    notation: "bpmn",
    host,
    additions: additionsTo(board),
    board: () => board,
    history: () => listeners && board.get("commandStack"),
    views: () => diagrams.map((each, i) => ({ id: String(i), name: text(subjectOf(each), "name") || text(subjectOf(each), "id"), shown: each === shown })),
    show: (view) => {
      shown = diagrams[Number(view)];
      return diagram.open(shown);
    },
    mark: (layer, marks) => board.mark(layer, marks),
    reveal: (element) => board.reveal(element),
    save: async () => (await diagram.saveXML({ format: true })).xml ?? xml,
    destroy: () => diagram.destroy(),
  };
};

const subjectOf = (diagram: Part) => child(child(diagram, "plane"), "bpmnElement");

/** Preserves extensions when bpmn-js copies an element or changes its type. By default it drops whatever it has no schema for. */
function keepExtensions(board: Board): void {
  const events = board.get("eventBus");
  const highPriority = 10_000;
  events.on("moddleCopy.canCopyProperty", ({ property, parent }: { property: unknown; parent: Part }) => copyExtension(property, parent));
  events.on("moddleCopy.canCopyProperties", highPriority, ({ sourceElement, targetElement }: Record<"sourceElement" | "targetElement", Part>) => {
    const foreign = Object.entries(sourceElement.$attrs ?? {}).filter(([name]) => name.includes(":") && !name.startsWith("xsi:"));
    Object.assign(targetElement.$attrs ?? {}, Object.fromEntries(foreign));
  });
}
