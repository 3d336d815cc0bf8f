/** Returns undefined if the browser cannot parse the text as XML. */
export function parse(xml: string): Document | undefined {
  const document = new DOMParser().parseFromString(xml, "text/xml");
  return document.querySelector("parsererror") ? undefined : document;
}

/** Whether a node is defined by BPMN, CMMN, DMN or XML itself, and so is not an extension. */
export const isStandard = ({ namespaceURI }: Element | Attr) => /omg\.org\/spec\/|w3\.org\/(2000\/xmlns|2001\/XMLSchema-instance)/.test(namespaceURI ?? "");
