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

func TestDeleteUndoesSetAndAppend(t *testing.T) {
	for _, c := range []struct {
		parse func(string) (Document, error)
		texts []string
	}{
		{ParseJSON, []string{`{"l": []}`, `{"l": ["x"], "z": 1}`, "{\r\n\t\"l\": [\r\n\t\t\"x\", // c\r\n\t],\r\n}\r\n", "{\n  \"l\": [\"x\"] // c\n}\n"}},
		{ParseTOML, []string{"l = [\"x\"]\n", "# c\r\nl = [\r\n  'x', # c\r\n]\r\n\r\n[z]\r\ny = 1\r\n"}},
	} {
		for _, text := range c.texts {
			d, _ := c.parse(text)
			items, _ := d.Get(Path{"l"}).([]any)
			d.Append(Path{"l"}, "new")
			d.Set(Path{"top"}, "v")
			d.Set(Path{"a", "b", "c", `/a "b".c`}, "v")
			d.Set(Path{"a", "b", "d"}, []string{"v", "w"})
			if d.Get(Path{"a", "b", "c", `/a "b".c`}) != "v" || d.Get(Path{"top"}) != "v" {
				t.Errorf("%q: the values were not set", text)
			}
			for _, path := range []Path{{"top"}, {"a"}, {"l", len(items)}, {"absent", "x"}} {
				d.Delete(path)
			}
			if got, err := d.Text(); got != text || err != nil {
				t.Errorf("%q became %q: %v", text, got, err)
			}
		}
	}
}

func TestDeleteKeepsTheNeighboursAndTheirComments(t *testing.T) {
	for text, want := range map[string]string{
		`{"x": 1, "b": 2}`:                       `{"b": 2}`,
		`{"a": 1, "x": 1, "b": 2}`:               `{"a": 1, "b": 2}`,
		"{\"a\": 1, // c\n  \"x\": 1}":           "{\"a\": 1 // c\n  }",
		"{// c\n\"x\": 1, \"b\": 2}":             "{// c\n\"b\": 2}",
		"t = { x = 1, b = 2 }":                   "t = { b = 2 }",
		"t = { b = 2, x = [\"y\"] }":             "t = { b = 2 }",
		"[t]\nb = 2\n\n[t.x]\ny = 1\n# c\n[z]\n": "[t]\nb = 2\n# c\n[z]\n",
	} {
		d, err := ParseJSON(text)
		path := Path{"x"}
		if err != nil {
			d, _ = ParseTOML(text)
			path = Path{"t", "x"}
		}
		d.Delete(path)
		if got, err := d.Text(); got != want || err != nil {
			t.Errorf("%q became %q: %v", text, got, err)
		}
	}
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
				t.Fatalf("%q became %q: %v", text, edited, err)
			}
			after.Delete(path)
			if undone, err := after.Text(); err != nil || after.Get(path) != nil || !reflect.DeepEqual(before, neighbours(after)) {
				t.Errorf("deleting from %q gave %q: %v", edited, undone, err)
			}
		}
	})
}
