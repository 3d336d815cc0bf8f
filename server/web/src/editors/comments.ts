// The editors' models have no place for an XML comment, but they keep an attribute that they do not know.
// So while a file is open, an attribute on the element that a comment is about stands in for it. The comment
// then follows that element when it is renamed, moved, changed in type, deleted or brought back.
import { isStandard, parse } from "./xml";

const namespace = "urn:lockstep:modeller:comments";
export const markerAttribute = "lockstep-comments:at";

interface PlacedComment {
  text: string;
  side: "before" | "after" | "inside";
  /** The child of the marked element that the comment is next to, if that child cannot be marked itself. */
  leaf?: { name: string; nth: number };
}

/** Returns the texts of a file's comments. */
export function commentsIn(xml: string): string[] {
  const document = xml.includes("<!--") ? parse(xml) : undefined;
  return document ? commentsOf(document).map(({ data }) => data) : [];
}

function commentsOf(document: Document): Comment[] {
  const walker = document.createTreeWalker(document, NodeFilter.SHOW_COMMENT);
  const found: Comment[] = [];
  while (walker.nextNode()) found.push(walker.currentNode as Comment);
  return found;
}

/** Returns the text for an editor to open, and a function that puts the comments back into what the editor saves. */
export function carryComments(xml: string): [marked: string, restore: (saved: string) => string] {
  const document = xml.includes("<!--") ? parse(xml) : undefined;
  if (!document) return [xml, (saved) => saved];
  const root = document.documentElement;
  const above: string[] = [];
  const below: string[] = [];
  const carried = new Map<Element, PlacedComment[]>();
  const comments = commentsOf(document);
  for (const comment of comments) {
    if (comment.parentElement) {
      const [carrier, placed] = placeOf(comment, comment.parentElement);
      carried.set(carrier, [...(carried.get(carrier) ?? []), placed]);
    } else {
      const isAboveRoot = comment.compareDocumentPosition(root) & Node.DOCUMENT_POSITION_FOLLOWING;
      (isAboveRoot ? above : below).push(`<!--${comment.data}-->`);
    }
  }
  for (const comment of comments) comment.remove();
  root.setAttributeNS("http://www.w3.org/2000/xmlns/", "xmlns:lockstep-comments", namespace);
  [...carried.keys()].forEach((carrier, i) => carrier.setAttributeNS(namespace, markerAttribute, String(i)));
  const lists = [...carried.values()];
  const restore = (saved: string) => {
    const edited = parse(saved);
    if (!edited) return saved;
    for (const element of edited.querySelectorAll("*")) {
      const list = lists[Number(element.getAttribute(markerAttribute) ?? NaN)] ?? [];
      // Each comment that follows an element is inserted directly after it, so those are inserted in reverse order.
      for (const placed of [...list.filter(({ side }) => side !== "after"), ...list.filter(({ side }) => side === "after").reverse()]) insert(placed, element);
      element.removeAttribute(markerAttribute);
      element.removeAttribute("xmlns:lockstep-comments");
    }
    return ['<?xml version="1.0" encoding="UTF-8"?>', ...above, new XMLSerializer().serializeToString(edited.documentElement), ...below, ""].join("\n");
  };
  return [new XMLSerializer().serializeToString(root), restore];
}

/** A comment belongs to the element whose line it ends, or else to the next element. One in the middle of a text goes before that text's element. */
function placeOf(comment: Comment, parent: Element): [carrier: Element, PlacedComment] {
  const text = comment.data;
  const previous = comment.previousElementSibling;
  const next = comment.nextElementSibling;
  if (previous && !breaksLine(previous, comment) && (!next || breaksLine(comment, next))) return nextTo(previous, { text, side: "after" });
  if (next) return nextTo(next, { text, side: "before" });
  if (previous && !keepsAttributes(parent)) return nextTo(previous, { text, side: "after" });
  return previous || !parent.parentElement ? [parent, { text, side: "inside" }] : nextTo(parent, { text, side: "before" });
}

function breaksLine(from: Node, to: Node): boolean {
  for (let node = from.nextSibling; node && node !== to; node = node.nextSibling) {
    if (node instanceof Text && node.data.includes("\n")) return true;
  }
  return false;
}

const childrenNamed = (parent: Element, name: string) => [...parent.children].filter(({ localName }) => localName === name);

/** Whether an editor keeps an unknown attribute on the element. It may store a standard element with no id and no children as a plain value, and it recreates wrapper elements. */
const keepsAttributes = (element: Element) =>
  element.hasAttribute("id") || !isStandard(element) || (element.childElementCount > 0 && !/^(extensionElements|CMMNDI|DMNDI)$/.test(element.localName));

function nextTo(element: Element, placed: PlacedComment): [carrier: Element, PlacedComment] {
  const { parentElement: parent, localName: name } = element;
  if (!parent || keepsAttributes(element)) return [element, placed];
  return [parent, { ...placed, leaf: { name, nth: childrenNamed(parent, name).indexOf(element) } }];
}

function indentOf({ previousSibling: space }: Element): string {
  return (space instanceof Text && /\n[ \t]*$/.exec(space.data)?.[0]) || "\n";
}

function insert({ text, side, leaf }: PlacedComment, carrier: Element): void {
  const comment = carrier.ownerDocument.createComment(text);
  const element = leaf ? childrenNamed(carrier, leaf.name)[leaf.nth] : carrier;
  const last = carrier.lastElementChild;
  if (element && side === "before") element.before(comment, indentOf(element));
  else if (element && side === "after") element.after(" ", comment);
  else if (!last) carrier.append(comment);
  else if (carrier.lastChild instanceof Text) carrier.lastChild.before(indentOf(last), comment);
  else carrier.append(indentOf(last), comment);
}
