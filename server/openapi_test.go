package server_test

import (
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/lockstep/lockstep/server/gateway"
)

// operations are the document's, by route.
var operations = sync.OnceValue(func() map[string]*openapi3.Operation {
	all := map[string]*openapi3.Operation{}
	for path, item := range must(openapi3.NewLoader().LoadFromFile("gateway/openapi.yaml")).Paths.Map() {
		for method, operation := range item.Operations() {
			all[method+" "+path] = operation
		}
	}
	return all
})

var documentedRoutes = sync.OnceValue(func() *http.ServeMux {
	mux := http.NewServeMux()
	for route := range operations() {
		mux.Handle(strings.Replace(route, " ", " "+gateway.Prefix, 1), http.NotFoundHandler())
	}
	return mux
})

// checkAgainstOpenAPI checks that a reply matches the document, and that the document allows a request that succeeded.
func checkAgainstOpenAPI(request *http.Request, sent any, got reply) {
	got.Helper()
	_, pattern := documentedRoutes().Handler(request)
	operation := operations()[strings.Replace(pattern, gateway.Prefix, "", 1)]
	if operation == nil {
		if got.status < 400 {
			got.Errorf("%s %s is not in the document", request.Method, request.URL.Path)
		}
		return
	}
	checkSchema := func(what string, content openapi3.Content, mediaType, text string) {
		got.Helper()
		var value any = text
		if mediaType == "application/json" {
			value = decode[any](reply{TB: got.TB, body: text})
		}
		if media := content.Get(mediaType); media == nil {
			got.Errorf("%s: the document has no %s of the type %q", pattern, what, mediaType)
		} else if err := media.Schema.Value.VisitJSON(value); err != nil {
			got.Errorf("%s: the %s is not as the document says: %.1500s", pattern, what, err)
		}
	}
	response := operation.Responses.Status(got.status)
	if response == nil && got.status >= 400 {
		response = operation.Responses.Default()
	}
	if response == nil {
		got.Errorf("%s: the document has no status %d", pattern, got.status)
		return
	}
	checkSchema("reply", response.Value.Content, got.header.Get("Content-Type"), got.body)
	if got.status >= 400 {
		return
	}
	for name := range request.URL.Query() {
		if operation.Parameters.GetByInAndName("query", name) == nil {
			got.Errorf("%s: the document has no parameter %s", pattern, name)
		}
	}
	if body, isObject := sent.(object); isObject {
		checkSchema("request", operation.RequestBody.Value.Content, "application/json", string(must(json.Marshal(body))))
	}
}

func wantSame(t *testing.T, what string, got, want []string) {
	t.Helper()
	got = slices.Sorted(slices.Values(got))
	want = slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

func TestTheServedDocumentIsValidAndHasJustTheRoutes(t *testing.T) {
	served := must(openapi3.NewLoader().LoadFromData([]byte(newTestServer(t).auditor.api("GET /openapi.json", nil).want(200).body)))
	if err := served.Validate(t.Context()); err != nil {
		t.Error(err)
	}
	var routes []string
	for path, item := range served.Paths.Map() {
		for method := range item.Operations() {
			routes = append(routes, method+" "+path)
		}
	}
	wantSame(t, "the document's routes", routes, gateway.Routes())
}

func TestTheDocumentAndTheDocsGiveEachRouteItsRoles(t *testing.T) {
	inDocs := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([A-Z]+ /.*?)` \\|.*\\| (.*) \\|$").FindAllStringSubmatch(string(must(os.ReadFile("../docs/operations/gateway.md"))), -1) {
		inDocs[row[1]] = strings.Replace(row[2], "all", "agent, approver, auditor, admin", 1)
	}
	if len(inDocs) != len(gatewayAccess) {
		t.Errorf("the docs list %d routes of %d", len(inDocs), len(gatewayAccess))
	}
	for route, access := range gatewayAccess {
		roles := slices.DeleteFunc(strings.Fields(access.who), func(name string) bool { return name == "stranger" })
		var inDocument []string
		for _, role := range operations()[route].Extensions["x-roles"].([]any) {
			inDocument = append(inDocument, role.(string))
		}
		wantSame(t, "the document's roles for "+route, inDocument, roles)
		wantSame(t, "the docs' roles for "+route, strings.Split(inDocs[route], ", "), roles)
	}
}
