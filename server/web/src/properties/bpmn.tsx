import { child, children, create, createWithID, extensions, is, rootOf, text, type Part } from "../editors/parts";
import { Select, Section, Checkbox } from "../views/controls";
import { Connector } from "./Connector";
import { Extensions } from "./extensions";
import { expression, Property, Text, vendorAttribute, type FieldOptions, type Subject } from "./fields";
import { Documentation, Identity, kindOf, type Update } from "./Identity";
import { Repetition } from "./Repetition";
import { activityExtensions, workflowExtensions, type Name } from "./vocabulary";

/** Returns the ls: elements that apply to a part. */
function extensionsFor(part: Part): Name[] {
  if (is(part, "bpmn:Process")) return workflowExtensions;
  if (is(part, "bpmn:UserTask")) return ["checkpoint"];
  if (is(part, "bpmn:BusinessRuleTask")) return ["decision"];
  if (is(part, "bpmn:ServiceTask", "bpmn:SendTask")) return ["connector"];
  return part.$type === "bpmn:Task" || is(part, "bpmn:ManualTask") ? activityExtensions : [];
}

export function ProcessProperties({ of, update }: { of: Subject; update: Update }) {
  const { part, change } = of;
  const names = extensionsFor(part);
  const process = child(part, "processRef");
  if (is(part, "bpmn:Collaboration")) return <Section title="Collaboration"><p class="meta">Each pool is a workflow. Select one to set its inputs and rules.</p></Section>;
  return (
    <>
      <Identity of={of} update={update}>
        {is(part, "bpmn:TextAnnotation") && <Text label="Text" kind="prose" value={text(part, "text")} set={(value) => update(part, { text: value })} />}
        {!process && <Documentation of={of} label={names === activityExtensions ? "Instructions" : is(part, "bpmn:UserTask") ? "Question" : "Description"} />}
        {is(part, "bpmn:SequenceFlow") && <Condition of={of} update={update} />}
        {is(part, "bpmn:CallActivity") && <Called of={of} />}
        {is(part, "bpmn:AdHocSubProcess") && <Property of={of} path={expression("completionCondition")} name="body" label="Ends when" kind="feel" />}
        {is(part, "bpmn:SendTask", "bpmn:ReceiveTask") && <Reference of={of} type="Message" property="name" label="Message's name" />}
        {is(part, "bpmn:ScriptTask") && (
          <>
            <Text label="Script" kind="feel" value={text(part, "script")} set={(script) => change([[part, { script, scriptFormat: "feel" }]])} />
            <Text label="Result variable" kind="word" hint="Without one, each entry of a context sets a variable." {...vendorAttribute(of, "resultVariable")} />
          </>
        )}
      </Identity>
      {process && <ProcessProperties of={{ ...of, part: process }} update={update} />}
      {children(part, "eventDefinitions").map((definition, i) => <Trigger key={i} of={{ ...of, part: definition }} />)}
      {names.includes("connector") && <Connector of={of} />}
      <Extensions of={of} names={names} />
      {is(part, "bpmn:Activity") && !part.triggeredByEvent && <Repetition of={of} />}
    </>
  );
}

function Called({ of }: { of: Subject }) {
  const [zeebe] = extensions(of.part, "calledElement", "zeebe");
  return <Property of={zeebe ? { ...of, part: zeebe } : of} name={zeebe ? "processId" : "calledElement"} label="Called workflow's id" kind="word" />;
}

function Condition({ of, update }: { of: Subject; update: Update }) {
  const source = child(of.part, "sourceRef");
  if (!source || !is(source, "bpmn:ExclusiveGateway", "bpmn:InclusiveGateway", "bpmn:Activity")) return null;
  return (
    <>
      <Property of={of} path={expression("conditionExpression")} name="body" label="Condition" kind="feel" placeholder={'risk = "high"'} />
      <Checkbox label="Default: taken when no condition holds" value={source.default === of.part} set={(checked) => update(source, { default: checked ? of.part : undefined })} />
    </>
  );
}

/** A field that refers to a message, signal, error or escalation by name, and creates it if the file has none of that name. */
function Reference({ of: { part, change }, type, property, ...fieldOptions }: FieldOptions & { of: Subject; type: string; property: string }) {
  const reference = `${type.toLowerCase()}Ref`;
  const root = rootOf(part);
  const declared = () => children(root, "rootElements").filter((each) => is(each, `bpmn:${type}`));
  const set = (value: string) => {
    const known = value ? declared().find((each) => each[property] === value) : undefined;
    const created = known || !value ? [] : [createWithID(root, `bpmn:${type}`, { name: value, [property]: value })];
    change([[root, { rootElements: [...children(root, "rootElements"), ...created] }], [part, { [reference]: known ?? created[0] }]]);
  };
  return <Text {...fieldOptions} kind="word" commitsOnBlur suggestions={declared().map((each) => text(each, property))} value={text(child(part, reference), property)} set={set} />;
}

const timers: [property: string, label: string, example: string][] = [["timeDuration", "After", "PT30M"], ["timeDate", "At", "2030-01-31T09:00:00Z"], ["timeCycle", "Every", "R3/PT10M"]];

function Timer({ of }: { of: Subject }) {
  const [property, , example] = timers.find(([each]) => of.part[each]) ?? ["timeDuration", "", "PT30M"];
  const move = (to: string) => of.change([[of.part, { [property]: undefined, [to]: of.part[property] ?? create(of.part, "bpmn:FormalExpression") }]]);
  return (
    <>
      <Select label="Fires" value={property} set={move} options={timers.map(([each, label]) => [each, label])} />
      <Text label="Time" note="ISO 8601, or = and FEEL" kind="word" placeholder={example} value={text(child(of.part, property), "body")}
        set={(body) => of.change([[of.part, { [property]: create(of.part, "bpmn:FormalExpression", { body }) }]])} />
    </>
  );
}

function Trigger({ of }: { of: Subject }) {
  const fields = {
    "bpmn:TimerEventDefinition": <Timer of={of} />,
    "bpmn:MessageEventDefinition": <Reference of={of} type="Message" property="name" label="Message's name" />,
    "bpmn:SignalEventDefinition": <Reference of={of} type="Signal" property="name" label="Signal's name" />,
    "bpmn:ErrorEventDefinition": <Reference of={of} type="Error" property="errorCode" label="Error's code" placeholder="any" />,
    "bpmn:EscalationEventDefinition": <Reference of={of} type="Escalation" property="escalationCode" label="Escalation's code" placeholder="any" />,
    "bpmn:ConditionalEventDefinition": <Property of={of} path={expression("condition")} name="body" label="Condition" kind="feel" />,
    "bpmn:LinkEventDefinition": <Property of={of} name="name" label="Link's name" kind="word" />,
  }[of.part.$type];
  return fields ? <Section title={kindOf(of.part).replace(" event definition", "")}>{fields}</Section> : null;
}
