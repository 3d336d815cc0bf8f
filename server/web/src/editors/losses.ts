import { commentsIn } from "./comments";
import { isStandard, parse } from "./xml";

/** Names the elements, other tools' attributes and comments of which the second text has fewer than the first. */
export function describeLosses(before: string, after: string): string[] {
  const kept = countNodes(after);
  // An empty element may go. One whose attributes had their default values is written back empty, and is not lost.
  const lost = [...countNodes(before)].filter(([key, { all, filled }]) => (kept.get(key)?.all ?? 0) < all && (kept.get(key)?.filled ?? 0) < filled);
  return [...new Set(lost.map(([, { name }]) => name)), ...describeLostComments(before, after)];
}

export function describeLostComments(before: string, after: string): string[] {
  const kept = new Set(commentsIn(after));
  const shorten = (text: string) => text.trim().replace(/\s+/g, " ").replace(/(?<=^.{60}).+/u, "…");
  return commentsIn(before).filter((text) => !kept.has(text)).map((text) => `the comment "${shorten(text)}"`);
}

/** The layout of a DMN 1.1 file, which becomes the standard's. */
const oldLayout = "http://bpmn.io/schema/dmn/biodi/1.0";

/** Counts a file's elements and other tools' attributes by name. The count `filled` leaves out empty elements. */
function countNodes(xml: string) {
  const counts = new Map<string, { name: string; all: number; filled: number }>();
  const count = (key: string, name: string, isFilled = true) => {
    const { all = 0, filled = 0 } = counts.get(key) ?? {};
    counts.set(key, { name, all: all + 1, filled: filled + Number(isFilled) });
  };
  // An old DMN file moves to a newer namespace.
  const keyOf = (node: Element | Attr) => `${isStandard(node) ? "" : (node.namespaceURI ?? "")} ${node.localName}`;
  const document = parse(xml);
  for (const element of document?.querySelectorAll("*") ?? []) {
    if (element.closest("extensionElements") && [element, ...element.children].some(({ namespaceURI }) => namespaceURI === oldLayout)) continue;
    const name = element.closest("BPMNDiagram, CMMNDI, DMNDI") ? "the layout of what it does not draw" : `<${element.nodeName}>`;
    count(keyOf(element), name, element.childElementCount > 0 || element.hasAttributes() || element.textContent.trim() !== "");
    for (const attribute of element.attributes) {
      if (attribute.namespaceURI && !isStandard(attribute)) count(`@${keyOf(attribute)}`, attribute.name);
    }
  }
  if (!document && xml.includes("<!--")) count("comments", "comments");
  return counts;
}
