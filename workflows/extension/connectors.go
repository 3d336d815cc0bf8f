package extension

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

const maxRetries = 100

// HasConnector reports whether an element names a connector.
func HasConnector(element *xmldoc.Element) bool {
	return element.First(element.Space, "extensionElements").First(Namespace, "connector") != nil
}

// Connector reads a task that the host carries out.
func (r *Reader) Connector(element *xmldoc.Element, id string) *engine.Connector {
	connector := &engine.Connector{ElementID: id, Name: cmp.Or(OneLine(element.Attr("name")), id)}
	seen := map[string]bool{}
	for _, ext := range r.Extensions(element, "connector") {
		r.checkUnique(seen, ext, id, "")
		connector.Operation = r.requiredAttr(ext, id, "type")
		connector.Result = ext.Attr("result")
		connector.File = r.file
		connector.Line = ext.Line
		if namespace, name, _ := strings.Cut(connector.Operation, ":"); connector.Operation != "" && (namespace == "" || name == "") {
			r.Errorf(ext, id, CodeExtension, "type=%q on ls:connector is not namespace:operation, such as http:get.", connector.Operation)
		}
		var err error
		connector.Retries, err = strconv.Atoi(cmp.Or(ext.Attr("retries"), "0"))
		if err != nil || connector.Retries < 0 || connector.Retries > maxRetries {
			r.Errorf(ext, id, CodeExtension, "retries=%q on ls:connector is not a whole number from 0 to %d.", ext.Attr("retries"), maxRetries)
		}
		if text := ext.Attr("timeout"); text != "" {
			connector.Timeout, err = time.ParseDuration(strings.TrimPrefix(strings.ToLower(text), "pt"))
			if err != nil || connector.Timeout <= 0 {
				r.Errorf(ext, id, CodeExtension, "timeout=%q on ls:connector is not a length of time. Write it as 30s, 5m or PT1H.", text)
			}
		}
		r.Declare(connector.Result, id)
		for _, arg := range r.extensionChildren(ext, id, "ls:connector", []string{"arg"}) {
			name := r.requiredAttr(arg, id, "name")
			r.checkUnique(seen, arg, id, name)
			connector.Arguments = append(connector.Arguments, engine.Assignment{Name: name, Value: r.Expression(arg, id, r.requiredAttr(arg, id, "value"))})
		}
	}
	return connector
}

// NewConnectorWait evaluates a connector's arguments and returns the wait for the host's call.
// Arguments that evaluate to null are left out.
func NewConnectorWait(connector *engine.Connector, visit engine.Key, env feel.Env) (*engine.Wait, error) {
	var arguments engine.Attrs
	for _, argument := range connector.Arguments {
		err := assign(argument, env, func(name string, value feel.Value) {
			if value.Kind() != feel.KindNull {
				arguments = arguments.With(name, value)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return &engine.Wait{Kind: engine.WaitConnector, ElementID: connector.ElementID, Text: connector.Name, Call: &engine.Call{
		Operation: connector.Operation, Arguments: engine.Stored{Value: arguments.Value()},
		Retries: connector.Retries, Timeout: connector.Timeout, Visit: strconv.FormatInt(int64(visit), 10),
	}}, nil
}

// ConnectorIncidentReason returns the reason of the incident that a connector's uncaught error
// raises.
func ConnectorIncidentReason(wait *engine.Wait, failure engine.Failure) string {
	reason := fmt.Sprintf("%s failed at %s with %s", wait.Call.Operation, wait.ElementID, failure.Code)
	if failure.Message != "" {
		reason += ": " + strings.TrimSuffix(failure.Message, ".")
	}
	return reason + ". Resolving this calls it again."
}
