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

// Attributes is a repository's attribute files, folded into one.
type Attributes struct {
	// Text, as info/attributes, outranks whatever the work tree now says about
	// how content is converted.
	Text string
	// LineEnds is true if some rule may convert line ends.
	LineEnds bool
	// Rewrites is true if some rule may convert content in another way.
	Rewrites bool
}

// FoldAttributes takes the files from the lowest rank to the highest.
func FoldAttributes(files []AttributeFile) Attributes {
	var rules strings.Builder
	named := map[string]bool{}
	for _, file := range files {
		for _, line := range lines(file.Text) {
			glob, states := splitAttributeLine(line)
			isMacro := strings.HasPrefix(glob, "[attr]")
			if glob == "" || glob[0] == '!' || isMacro && file.Folder != "" {
				continue // git skips these too
			}
			if !isMacro {
				glob = quote(fromTop(file.Folder, glob))
			}
			fmt.Fprintln(&rules, glob, strings.Join(states, " "))
			for _, state := range states {
				if state[0] != '-' && state[0] != '!' {
					name, _, _ := strings.Cut(state, "=")
					named[name] = true
				}
			}
		}
	}
	var text strings.Builder
	// A later file could make any name that the rules set into a macro.
	for _, name := range slices.Sorted(maps.Keys(named)) {
		fmt.Fprintf(&text, "[attr]%s\n", name)
	}
	text.WriteString("[attr]binary -diff -merge -text\n")
	text.WriteString("* !text !eol !crlf !filter !ident !working-tree-encoding\n")
	return Attributes{
		Text:     text.String() + rules.String(),
		LineEnds: named["text"] || named["eol"] || named["crlf"],
		Rewrites: named["filter"] || named["ident"] || named["working-tree-encoding"],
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

// fromTop rewrites a folder's pattern so that it means the same at the top.
func fromTop(folder, glob string) string {
	if folder == "" {
		return glob
	}
	folder = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(folder)
	if strings.Contains(strings.TrimSuffix(glob, "/"), "/") {
		return "/" + folder + strings.TrimPrefix(glob, "/")
	}
	return "/" + folder + "**/" + glob
}

// quote writes the C string that git reads; Go's \x and \u are unknown to it.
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
