package gitrules

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// AttributeFile is the text of a .gitattributes file and the folder that it is
// in: empty, or ending in a slash.
type AttributeFile struct{ Folder, Text string }

// Attributes is all of a repository's attribute files, merged into one.
type Attributes struct {
	// Text is meant to be used as info/attributes. There it overrides whatever the work tree now says
	// about how content is converted.
	Text string
	// LineEnds is true if some rule may convert line ends.
	LineEnds bool
	// Rewrites is true if some rule may convert content in another way.
	Rewrites bool
}

// MergeAttributes merges attribute files, which must be in order of increasing precedence.
func MergeAttributes(files []AttributeFile) Attributes {
	var rules strings.Builder
	assigned := map[string]bool{}
	for _, file := range files {
		for _, line := range lines(file.Text) {
			glob, states := splitAttributeLine(line)
			isMacro := strings.HasPrefix(glob, "[attr]")
			if glob == "" || glob[0] == '!' || isMacro && file.Folder != "" {
				continue // git skips these too
			}
			if !isMacro {
				glob = quote(relativeToRoot(file.Folder, glob))
			}
			fmt.Fprintln(&rules, glob, strings.Join(states, " "))
			for _, state := range states {
				if state[0] != '-' && state[0] != '!' {
					name, _, _ := strings.Cut(state, "=")
					assigned[name] = true
				}
			}
		}
	}
	var text strings.Builder
	// Define each attribute that the rules set as an empty macro, so that a later file cannot make it expand to others.
	for _, name := range slices.Sorted(maps.Keys(assigned)) {
		fmt.Fprintf(&text, "[attr]%s\n", name)
	}
	text.WriteString("[attr]binary -diff -merge -text\n")
	text.WriteString("* !text !eol !crlf !filter !ident !working-tree-encoding\n")
	return Attributes{
		Text:     text.String() + rules.String(),
		LineEnds: assigned["text"] || assigned["eol"] || assigned["crlf"],
		Rewrites: assigned["filter"] || assigned["ident"] || assigned["working-tree-encoding"],
	}
}

func splitAttributeLine(line string) (glob string, states []string) {
	line = strings.TrimLeft(line, " \t")
	if strings.HasPrefix(line, `"`) {
		if quoted, err := strconv.QuotedPrefix(line); err == nil {
			glob, _ = strconv.Unquote(quoted)
			return glob, strings.Fields(line[len(quoted):])
		}
	}
	fields := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' })
	if len(fields) == 0 || fields[0][0] == '#' {
		return "", nil
	}
	return fields[0], fields[1:]
}

// relativeToRoot rewrites a pattern from a folder's file so that it means the same at the repository's
// root.
func relativeToRoot(folder, glob string) string {
	if folder == "" {
		return glob
	}
	folder = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(folder)
	if strings.Contains(strings.TrimSuffix(glob, "/"), "/") {
		return "/" + folder + strings.TrimPrefix(glob, "/")
	}
	return "/" + folder + "**/" + glob
}

// quote returns s as a C string. Git does not understand the \x and \u escapes of strconv.Quote.
func quote(s string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if c < ' ' || c == '"' || c == '\\' {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}
