package settings

import (
	"reflect"
	"strings"
	"testing"
)

// containsInOrder reports whether text has all the characters of part, except white space, in the same order.
func containsInOrder(text, part string) bool {
	for _, c := range []byte(strings.Join(strings.Fields(part), "")) {
		i := strings.IndexByte(text, c)
		if i < 0 {
			return false
		}
		text = text[i+1:]
	}
	return true
}

func FuzzAddingLosesNothing(f *testing.F) {
	for _, seed := range []string{
		"", "{}", `{"a": {"b": {"x": 1 /* c */ , } // d` + "\n}, \"z\": [1e999]}", `{"a": {}, "a": {"y": 2}}`,
		"z = 1", "[a.b.x]\ny = 1 # c", "a.y = 1\r\n[z]", "a = {b = {}}", "[a]\nb.x = '''\n'''\n[[z]]\ny = 1",
	} {
		f.Add(seed)
	}
	path := Path{"a", "b", "new"}
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []func(string) (Document, error){ParseJSON, ParseTOML} {
			d, err := parse(text)
			if err != nil || strings.Contains(text, "null") || d.Get(path) != nil {
				continue
			}
			neighbours := func(d Document) []any {
				return []any{Encode(d.Get(Path{"z"})), Encode(d.Get(Path{"a", "y"})), Encode(d.Get(Path{"a", "b", "x"}))}
			}
			before := neighbours(d)
			d.Set(path, "v")
			edited, err := d.Text()
			if err != nil {
				if _, isObject := d.Get(path[:2]).(map[string]any); isObject {
					t.Errorf("%q: %v", text, err)
				}
				continue
			}
			after, err := parse(edited)
			if err != nil || after.Get(path) != "v" || !containsInOrder(edited, text) || !reflect.DeepEqual(before, neighbours(after)) {
				t.Errorf("%q became %q: %v", text, edited, err)
			}
		}
	})
}
