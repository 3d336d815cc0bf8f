package cmmn

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

func isEngineSpace(space string) bool {
	return strings.HasSuffix(space, "/cmmn") && slices.ContainsFunc([]string{"camunda", "operaton", "cibseven", "flowable"},
		func(vendor string) bool { return strings.Contains(space, vendor) })
}

// foreign returns an element's extensions for Camunda, its forks, or Flowable.
func (r *reader) foreign(element *xmldoc.Element) []*xmldoc.Element {
	var found []*xmldoc.Element
	for _, holder := range element.All(r.space, "extensionElements") {
		for _, ext := range holder.Children {
			if isEngineSpace(ext.Space) {
				found = append(found, ext)
			}
		}
	}
	return found
}

// The extensions of other engines that change what a case does, and that are not run. Those
// about forms, assignment, tenants and threads do not bear on the order of work.
const (
	foreignAttributes = "class expression delegateExpression type scriptFormat isBlockingExpression autoCompleteCondition " +
		"exitType exitEventType maxInstanceCount mapDecisionResult caseBinding processBinding decisionBinding"
	foreignElements = "caseExecutionListener taskListener variableListener caseLifecycleListener planItemLifecycleListener " +
		"completionNeutralRule parentCompletionRule reactivationRule defaultReactivationRule variableAggregation " +
		"eventType eventInParameter eventOutParameter eventCorrelationParameter httpRequestHandler httpResponseHandler"
)

// nameForeign warns of each element that has such extensions.
func (r *reader) nameForeign(within *xmldoc.Element) {
	attributes := strings.Fields(foreignAttributes)
	elements := strings.Fields(foreignElements)
	for element := range within.Descendants() {
		if element.Space != r.space {
			continue
		}
		var names []string
		for _, attr := range attributes {
			value := element.VendorAttr(attr)
			if _, own := element.Lookup(attr); !own && !slices.Contains([]string{"", "default", "exit", "latest", "singleEntry", "singleResult", "${false}"}, value) {
				names = append(names, attr)
			}
		}
		for _, ext := range r.foreign(element) {
			if slices.Contains(elements, ext.Name) && !slices.Contains(names, ext.Name) {
				names = append(names, ext.Name)
			}
		}
		if len(names) > 0 {
			r.Warnf(element, cmp.Or(element.Attr("id"), within.Attr("id")), extension.CodeUnbound,
				"This %s has extensions of another engine that are not run: %s. It behaves as it would without them.", element.Name, near.List(names))
		}
	}
}

type rewrite struct {
	pattern *regexp.Regexp
	with    string
}

var rewrites = sync.OnceValue(func() []rewrite {
	const (
		variable = `\(\s*['"]?([\pL_][\pL\d_]*)['"]?\s*`
		function = `\bvar(?:iable)?s?:`
		operand  = `,\s*([^(),]+)\)`
	)
	return []rewrite{
		{regexp.MustCompile(`(?:\b(?:caseInstance|caseExecution|planItemInstance)\.getVariable|` + function + `get)` + variable + `\)`), "$1"},
		{regexp.MustCompile(`(?:\b(?:caseInstance|caseExecution)\.hasVariable|` + function + `exists?)` + variable + `\)`), "($1 != null)"},
		{regexp.MustCompile(function + `getOrDefault` + variable + operand), "($1 != null ? $1 : $2)"},
		{regexp.MustCompile(function + `(?:equals|eq)` + variable + operand), "($1 == $2)"},
		{regexp.MustCompile(function + `(?:notEquals|ne)` + variable + operand), "($1 != $2)"},
	}
})

// simplified turns the calls that only read a variable, in ${…}, into the variable. Those engines
// fail on one that is not set, so their cases are full of such calls.
func simplified(text string) string {
	if (strings.HasPrefix(text, "${") || strings.HasPrefix(text, "#{")) && strings.Contains(text, "(") {
		for _, r := range rewrites() {
			text = r.pattern.ReplaceAllString(text, r.with)
		}
	}
	return text
}
