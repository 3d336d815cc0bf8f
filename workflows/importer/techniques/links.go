package techniques

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/section"
)

// PlanningFolder is workflow-server's name for the notes folder.
const PlanningFolder = "planning_folder_path"

var (
	// reference matches a link, or code, which may name a technique and holds no link.
	reference = regexp.MustCompile("\\[((?:`[^`\n]*`|[^\\[\\]`\n])*)\\]\\(([^()\\s]+)\\)|`[^`\n]*`")
	// member matches the first half of [group](TECHNIQUE.md)::[op](op.md). The op inherits it, so one link does.
	member      = regexp.MustCompile(`\[([\w-]+)\]\([^()\s]*TECHNIQUE\.md\)::\[`)
	qualified   = regexp.MustCompile("^`[\\w-]+(::[\\w-]+)+`$")
	planning    = regexp.MustCompile(`\b` + PlanningFolder + `\b`)
	sharedTools = `start_session|get_workflow|get_activity|next_activity|(?:yield|present|respond)_checkpoint|get_technique|get_resource|get_trace`
	tool        = regexp.MustCompile(`\b(?:(` + sharedTools + `)|list_workflows|get_workflow_status|resume_checkpoint|dispatch_child|inspect_session|record_usage|health_check)\b`)
)

// rewrite returns a Markdown file's text with each line rewritten.
func (l *Library) rewrite(file string) string {
	var out strings.Builder
	at := source.Place{File: file}
	for line, prose := range section.Lines(l.original(file)) {
		at.Line++
		out.WriteString(l.rewriteLine(at, line, prose))
	}
	return out.String()
}

// Prose returns text from a YAML file with its links turned into ids, and reports the tools that it
// names.
func (l *Library) Prose(text source.Text) string { return l.rewriteLine(text.Place, text.Text, true) }

// rewriteLine renames the notes folder in a line and, if the line is prose instead of code,
// rewrites its links.
func (l *Library) rewriteLine(at source.Place, line string, prose bool) string {
	l.reportTools(at, line)
	if prose {
		line = member.ReplaceAllString(line, "[$1::")
		line = reference.ReplaceAllStringFunc(line, func(match string) string { return l.rewriteLink(at, match) })
	}
	return planning.ReplaceAllString(line, engine.NotesFolder)
}

// reportTools reports a loss if the line names tools of workflow-server.
func (l *Library) reportTools(at source.Place, line string) {
	var names []string
	for _, match := range tool.FindAllStringSubmatch(line, -1) {
		name := match[0]
		if match[1] == "" {
			name += " (which Lockstep lacks)"
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		l.report.AddLoss(at, "The text names tools of workflow-server, and was copied as it is: %s.", strings.Join(names, ", "))
	}
}

// rewriteLink turns a link, or a technique's name in backquotes, into a link by id, and copies its
// target. It returns any other match unchanged.
func (l *Library) rewriteLink(at source.Place, match string) string {
	folder, _, _ := split(at.File)
	if match[0] == '`' {
		if qualified.MatchString(match) {
			if file := l.findTechnique(strings.Trim(match, "`"), folder, ""); file != "" && !l.isInternal(at, file) {
				return "[" + match + "](" + l.linkTarget(at, file, "") + ")"
			}
		}
		return match
	}
	parts := reference.FindStringSubmatch(match)
	target, anchor, _ := strings.Cut(parts[2], "#")
	if target == "" || strings.ContainsAny(target, "{<") || strings.Contains(strings.ReplaceAll(target, "::", ""), ":") {
		return match
	}
	if unescaped, err := url.PathUnescape(target); err == nil {
		target = unescaped
	}
	file := path.Join(path.Dir(at.File), target)
	for _, found := range []string{file, path.Join(file, contractFile), l.findResource(target, folder), l.findTechnique(target, folder, "")} {
		if l.isInternal(at, found) {
			l.report.AddLoss(at, "The link to %s was taken out: that technique is part of how workflow-server runs.", target)
			return parts[1]
		}
		if l.isTechniqueOrResource(found) {
			return "[" + parts[1] + "](" + l.linkTarget(at, found, anchor) + ")"
		}
	}
	// Any other relative link is an example of one between artifacts.
	if strings.HasPrefix(target, "../") || strings.HasPrefix(target, "./") || source.IsFile(l.folder, file) {
		l.report.AddLoss(at, "The link to %s leads to no technique or resource, so the agent cannot follow it.", target)
	}
	return match
}

// isInternal reports whether a link leads to workflow-server's protocol, or from a shared text to
// its engine's techniques. Following such a link would copy all of those.
func (l *Library) isInternal(from source.Place, to string) bool {
	return l.main != source.Shared && strings.HasPrefix(to, engineTechniques) && (to == protocolFile || strings.HasPrefix(from.File, source.Shared+"/"))
}

// linkTarget copies a file, and returns the target of a link to it or to its section, such as
// technique:id#anchor.
func (l *Library) linkTarget(at source.Place, file, anchor string) string {
	_, kind, _ := split(file)
	address := strings.TrimSuffix(kind, "s") + ":" + l.copy(file)
	if anchor == "" {
		return address
	}
	found, ok := section.Find(l.original(file), anchor)
	if !ok {
		l.report.AddLoss(at, "%s has no section %.60q, so the link leads to the whole file.", file, anchor)
		return address
	}
	return address + "#" + planning.ReplaceAllString(found.Anchor, engine.NotesFolder)
}

// Link returns a link for a reference to a technique or a resource, such as `group::op` or
// `workflow/resource#section`. It reports false for an unqualified name, which is taken to be an
// ordinary word.
func (l *Library) Link(ref source.Text, folder string) (string, bool) {
	name, anchor, _ := strings.Cut(ref.Text, "#")
	if !strings.ContainsAny(ref.Text, ":/#") || strings.ContainsAny(ref.Text, " \n") {
		return "", false
	}
	for _, file := range []string{l.findResource(name, folder), l.findTechnique(name, folder, "")} {
		if file != "" {
			return "[" + ref.Text + "](" + l.linkTarget(ref.Place, file, anchor) + ")", true
		}
	}
	return "", false
}

// TechniqueLink returns a link to a technique that applies throughout a workflow or an activity.
// The last part of ref may name rules inside the technique.
func (l *Library) TechniqueLink(ref source.Text, folder string) (string, bool) {
	file := l.findTechnique(ref.Text, folder, "")
	if i := strings.LastIndex(ref.Text, "::"); file == "" && i > 0 {
		file = l.findTechnique(ref.Text[:i], folder, "")
	}
	if file == "" {
		return "", false
	}
	return "[" + ref.Text + "](" + l.linkTarget(ref.Place, file, "") + ")", true
}
