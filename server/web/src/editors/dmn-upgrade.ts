import { migrateDiagram } from "@bpmn-io/dmn-migrate";

import { ask } from "../engine/ask";
import { parse } from "./xml";

/** Some releases of Camunda wrote namespaces of their own, which the editor and the migration do not know. */
const withStandardNamespace = (xml: string) =>
  xml.replaceAll("/spec/DMN/20151101/dmn11.xsd", "/spec/DMN/20151101/dmn.xsd").replaceAll("/spec/DMN/20191111/DMN13.xsd", "/spec/DMN/20191111/MODEL/");

/** Converts DMN 1.1 to DMN 1.3. It keeps the layout that Camunda's tools saved in the file, or else makes a new one. */
export async function upgrade(xml: string): Promise<string> {
  const document = parse(withStandardNamespace(xml));
  if (document) unqualifyTypes(document);
  // The migration knows a namespace only in double quotes, which is how a browser writes it.
  const migrated = await migrateDiagram(document ? new XMLSerializer().serializeToString(document) : xml);
  const main = "upgraded.dmn";
  return (await ask("draw", { files: { [main]: migrated }, main })).xml;
}

/** DMN 1.1 writes feel:number, and the model's own types with a prefix too. Later versions write the name alone. */
function unqualifyTypes(document: Document): void {
  const modelNamespace = document.documentElement.getAttribute("namespace");
  for (const element of document.querySelectorAll("[typeRef], typeRef")) {
    const holder = element.getAttributeNode("typeRef") ?? element;
    const [prefix = "", name] = holder.textContent.trim().split(":");
    const namespace = element.lookupNamespaceURI(prefix);
    if (name && namespace && (namespace === modelNamespace || namespace.includes("omg.org/spec/FEEL/"))) holder.textContent = name;
  }
}
