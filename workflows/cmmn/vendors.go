package cmmn

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// isVendorNamespace reports whether an XML namespace is that of Camunda's, one of its forks' or
// Flowable's CMMN extensions.
func isVendorNamespace(space string) bool {
	return strings.HasSuffix(space, "/cmmn") && slices.ContainsFunc([]string{"camunda", "operaton", "cibseven", "flowable"},
		func(vendor string) bool { return strings.Contains(space, vendor) })
}

// vendorExtensions returns an element's extensions for Camunda, its forks, or Flowable.
func (r *reader) vendorExtensions(element *xmldoc.Element) []*xmldoc.Element {
	var found []*xmldoc.Element
	for _, holder := range element.All(r.space, "extensionElements") {
		for _, ext := range holder.Children {
			if isVendorNamespace(ext.Space) {
				found = append(found, ext)
			}
		}
	}
	return found
}

// Extensions of other engines that would change what a case does, and that Lockstep does not run.
// Those about forms, assignment, tenants and threads are left out, as they do not affect the order of work.
const (
	ignoredVendorAttributes = "class expression delegateExpression type scriptFormat isBlockingExpression autoCompleteCondition " +
		"exitType exitEventType maxInstanceCount mapDecisionResult caseBinding processBinding decisionBinding"
	ignoredVendorElements = "caseExecutionListener taskListener variableListener caseLifecycleListener planItemLifecycleListener " +
		"completionNeutralRule parentCompletionRule reactivationRule defaultReactivationRule variableAggregation " +
		"eventType eventInParameter eventOutParameter eventCorrelationParameter httpRequestHandler httpResponseHandler"
)

// warnOfIgnoredExtensions warns of each element that has vendor extensions that Lockstep does not
// run.
func (r *reader) warnOfIgnoredExtensions(within *xmldoc.Element) {
	attributes := strings.Fields(ignoredVendorAttributes)
	elements := strings.Fields(ignoredVendorElements)
	for element := range within.Descendants() {
		if element.Space != r.space {
			continue
		}
		var names []string
		for _, attr := range attributes {
			value := element.VendorAttr(attr)
			if _, isStandard := element.Lookup(attr); !isStandard && !slices.Contains([]string{"", "default", "exit", "latest", "singleEntry", "singleResult", "${false}"}, value) {
				names = append(names, attr)
			}
		}
		for _, ext := range r.vendorExtensions(element) {
			if slices.Contains(elements, ext.Name) && !slices.Contains(names, ext.Name) {
				names = append(names, ext.Name)
			}
		}
		if len(names) > 0 {
			r.Warnf(element, cmp.Or(element.Attr("id"), within.Attr("id")), extension.CodeUnbound,
				"This %s has extensions of another engine that are not run: %s. It behaves as it would without them.", element.Name, suggest.List(names))
		}
	}
}

type rewrite struct {
	pattern *regexp.Regexp
	with    string
}

// variableCallRewrites returns the patterns that simplifyJUEL applies.
var variableCallRewrites = sync.OnceValue(func() []rewrite {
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

// simplifyJUEL replaces the function calls in a ${…} expression that only read a variable with the
// variable itself. Camunda and Flowable fail on a variable that is not set, so their models use
// such calls a lot.
func simplifyJUEL(text string) string {
	if (strings.HasPrefix(text, "${") || strings.HasPrefix(text, "#{")) && strings.Contains(text, "(") {
		for _, r := range variableCallRewrites() {
			text = r.pattern.ReplaceAllString(text, r.with)
		}
	}
	return text
}
