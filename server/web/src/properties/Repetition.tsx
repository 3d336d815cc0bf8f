import { child, create, extensions, is, setSingleExtension, text, type Part } from "../editors/parts";
import { Select, Section, Checkbox, type Options } from "../views/controls";
import { expression, Property, Text, vendorAttribute, type FieldOptions, type Subject } from "./fields";

const modes: Options = [["", "Once"], ["loop", "While a condition holds"], ["sequential", "For each item, in turn"], ["parallel", "For each item, all at once"]];

const isMultiInstance = (loop?: Part) => is(loop, "bpmn:MultiInstanceLoopCharacteristics");

function modeOf(loop?: Part): string {
  if (!loop) return "";
  if (!isMultiInstance(loop)) return "loop";
  return loop.isSequential ? "sequential" : "parallel";
}

/** An activity's standard loop or multi-instance. */
export function Repetition({ of }: { of: Subject }) {
  const { part, change } = of;
  const loop = child(part, "loopCharacteristics");
  const mode = modeOf(loop);
  const choose = (next: string) => {
    if (next === "" || next === "loop") {
      change([[part, { loopCharacteristics: next ? create(part, "bpmn:StandardLoopCharacteristics") : undefined }]]);
    } else {
      const multiple = loop && isMultiInstance(loop) ? loop : create(part, "bpmn:MultiInstanceLoopCharacteristics");
      change([[part, { loopCharacteristics: multiple }], [multiple, { isSequential: next === "sequential" }]]);
    }
  };
  return (
    <Section title="Repetition">
      <Select label="Runs" value={mode} options={modes} set={choose} />
      {loop && (isMultiInstance(loop) ? <ForEach of={{ ...of, part: loop }} /> : <While of={{ ...of, part: loop }} />)}
    </Section>
  );
}

function While({ of }: { of: Subject }) {
  const { part, change } = of;
  return (
    <>
      <Property of={of} path={expression("loopCondition")} name="body" label="Repeat while" kind="feel" placeholder="not(done)" hint="Here loopCounter is the number of runs so far." />
      <Text label="At most" note="times" kind="word" placeholder="no limit" value={String((part.loopMaximum as number | string | undefined) ?? "")}
        set={(maximum) => change([[part, { loopMaximum: maximum.trim() || undefined }]])} />
      <Checkbox label="Test the condition before the first run too" value={part.testBefore === true} set={(testBefore) => change([[part, { testBefore }]])} />
    </>
  );
}

function ForEach({ of }: { of: Subject }) {
  const { part, change } = of;
  /** Returns the field for one setting. It is written in Zeebe's form, which takes precedence over the standard's, unless the file has it in Camunda 7's. */
  const setting = (name: string, standard: string, fieldOptions: FieldOptions, camunda?: string) => {
    const value = text(extensions(part, "loopCharacteristics", "zeebe")[0], name);
    const camunda7 = camunda ? vendorAttribute(of, camunda) : undefined;
    if (!value && camunda7?.value) return <Text {...fieldOptions} {...camunda7} commitsOnBlur />;
    const named = text(child(part, standard), "name") || text(child(part, standard), "id");
    const set = (next: string) => change(setSingleExtension(part, "loopCharacteristics", { [name]: next ? (fieldOptions.kind === "feel" ? next.replace(/^=?/, "=") : next) : undefined }, "zeebe"));
    return <Text {...fieldOptions} {...(named && { placeholder: `the file's ${named}` })} value={value.replace(/^=/, "")} set={set} />;
  };
  return (
    <div class="fields">
      <div class="half">{setting("inputCollection", "loopDataInputRef", { label: "List of items", kind: "feel", placeholder: "files" }, "collection")}</div>
      <div class="half">{setting("inputElement", "inputDataItem", { label: "Item's variable", kind: "word", placeholder: "file" }, "elementVariable")}</div>
      <Property of={of} path={expression("loopCardinality")} name="body" label="Or, with no list, so many times" kind="feel" />
      <div class="half">{setting("outputElement", "outputDataItem", { label: "Each one's result", kind: "feel" })}</div>
      <div class="half">{setting("outputCollection", "loopDataOutputRef", { label: "Results' variable", kind: "word" })}</div>
      <Property of={of} path={expression("completionCondition")} name="body" label="Ends early when" kind="feel" placeholder="never" />
    </div>
  );
}
