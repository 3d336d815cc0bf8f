import { addExtension, extensions, removeExtension, setSingleExtension, text, type Part } from "../editors/parts";
import type { Operation, Schema } from "../gateway";
import { Select, Section } from "../views/controls";
import { Attributes, List } from "./extensions";
import { Text, type Subject } from "./fields";

const examples: Record<string, string> = { string: '"text"', number: "1.5", integer: "1", array: "[ ]", object: '{name: "value"}' };

/** Describes agent:run. The engines run that operation themselves, so the server does not list it. */
function agentRun(files: string[]): Operation {
  const specs = files.flatMap((file) => /(?:^|\/)agents\/([^/]+)\.yaml$/.exec(file)?.[1] ?? []);
  const spec = { type: "string", description: "The id of an agent spec, agents/ID.yaml, in quotes. Make one with the button New.", ...(specs.length > 0 && { enum: specs }) };
  return {
    name: "agent:run",
    description: "Have a language model work with tools until it has an answer. It needs lockstepd.",
    input_schema: { required: ["spec"], additionalProperties: false, properties: { spec, input: { description: "What the model is given." } } },
  };
}

/** The arguments' fields come from the JSON Schema that the server gives for the operation. */
export function Connector({ of }: { of: Subject }) {
  const [connector] = extensions(of.part, "connector");
  const type = text(connector, "type");
  const operations = [agentRun(of.files), ...of.operations];
  const operation = operations.find(({ name }) => name === type);
  const { properties = {}, required = [] } = operation?.input_schema ?? {};
  const names = [...new Set([...required, ...Object.keys(properties)])];
  const choose = (name: string) => of.change(name || !connector ? setSingleExtension(of.part, "connector", { type: name }) : removeExtension(of.part, connector));
  const others = connector ? extensions(connector, "arg").filter((argument) => !names.includes(text(argument, "name"))) : [];
  return (
    <>
      <Section title="Connector">
        <Select label="Operation" hint={operation?.description} value={type} set={choose} options={[["", "None"], ...operations.map(({ name }) => name)]} />
        {connector && !operation && <Text label="Operation's name" kind="word" commitsOnBlur value={type} set={choose} />}
        {connector && names.map((name) => <Argument key={`${type} ${name}`} of={{ ...of, part: connector }} name={name} schema={properties[name] ?? {}} required={required.includes(name)} />)}
        {connector && <Attributes of={of} name="connector" extension={connector} set={(values) => of.change([[connector, values]])} />}
      </Section>
      {connector && (others.length > 0 || operation?.input_schema.additionalProperties !== false) && <List of={{ ...of, part: connector }} name="arg" items={others} />}
    </>
  );
}

function Argument({ of: { part, change }, name, schema, required }: { of: Subject; name: string; schema: Schema; required: boolean }) {
  const find = (): Part | undefined => extensions(part, "arg").find((argument) => argument.name === name);
  const set = (value: string) => {
    const argument = find();
    if (argument) change(value ? [[argument, { value }]] : removeExtension(part, argument));
    else if (value) change(addExtension(part, "arg", { name, value })[1]);
  };
  const type = [schema.type ?? "any"].flat().find((each) => each !== "null") ?? "any";
  const suggestions = (type === "boolean" ? [true, false] : schema.enum)?.map((each) => JSON.stringify(each));
  const fields = Object.keys(schema.properties ?? {}).map((field) => `${field}: …`).join(", ");
  return (
    <Text label={name} note={`${required ? "required " : ""}${type}, in FEEL`} hint={schema.description} kind={suggestions ? "word" : "feel"} suggestions={suggestions}
      placeholder={fields ? `{${fields}}` : (suggestions?.join(" or ") ?? examples[type])} value={text(find(), "value")} set={set} />
  );
}
