package manual

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

var (
	callPattern = regexp.MustCompile(`(?m)(?:^|[\s(]|go run \./cmd/)(lockstepd?) +([a-z-][^\n|&;<>()#]*)`)
	// Quoted text is a value, and may contain anything.
	quotedPattern = regexp.MustCompile(`'[^'\n]*'|"[^"\n]*"`)
	flagPattern   = regexp.MustCompile(`^--?([a-z][a-z-]*)`)
)

// Calls returns the arguments of each call of a program in some lines of shell.
func Calls(program, text string) (calls [][]string) {
	text = quotedPattern.ReplaceAllString(strings.ReplaceAll(text, "\\\n", " "), "VALUE")
	text = strings.ReplaceAll(text, " -- ", "\n") // as in: claude mcp add lockstep -- lockstep serve
	for _, match := range callPattern.FindAllStringSubmatch(text, -1) {
		if match[1] == program {
			calls = append(calls, strings.Fields(match[2]))
		}
	}
	return calls
}

// Lines returns the lines of a shell block, with continuation lines joined. It returns nil for other languages.
func (b Block) Lines() []string {
	if b.Language != "" && b.Language != "sh" {
		return nil
	}
	return strings.Split(strings.ReplaceAll(b.Text, "\\\n", " "), "\n")
}

// withoutHeaders removes the first lines of two formats in a record, which only look like commands.
var withoutHeaders = strings.NewReplacer("lockstep record 1", "", "lockstep config summary 1", "")

// CheckCalls checks that every command and flag used with a program, anywhere in the manual, is in its binary's
// help.
func CheckCalls(t testing.TB, root, program, binary string) {
	helps := helpTexts{binary, map[string]string{}}
	count := 0
	for _, page := range Pages(t, root) {
		texts := page.Spans
		for _, block := range page.Blocks {
			texts = append(texts, block.Lines()...)
		}
		for _, text := range texts {
			for _, arguments := range Calls(program, withoutHeaders.Replace(text)) {
				count++
				if helps.problem(arguments) != "" {
					t.Errorf("%s: %s: %s", page.Name, strings.TrimSpace(text), helps.problem(arguments))
				}
			}
		}
	}
	if count == 0 {
		t.Errorf("found no call of %s", program)
	}
	for _, wrong := range []string{"serv", "token creat", "serve --htp", "replay -histor"} {
		if helps.problem(strings.Fields(wrong)) == "" {
			t.Errorf("%q passes for a command", wrong)
		}
	}
}

// helpTexts caches the output of --help, by command.
type helpTexts struct {
	binary string
	texts  map[string]string
}

func (h helpTexts) of(command string) string {
	if h.texts[command] == "" {
		out, _ := exec.Command(h.binary, strings.Fields(command+" --help")...).Output()
		_, h.texts[command], _ = strings.Cut(string(out), "Usage:\n")
	}
	return h.texts[command]
}

// problem names the first command or flag in arguments that the help does not list, or returns "".
func (h helpTexts) problem(arguments []string) string {
	command := ""
	for _, word := range arguments {
		if !strings.Contains(h.of(command), "[command]") || word[0] < 'a' || word[0] > 'z' {
			break
		}
		if !strings.Contains(h.of(command), "\n  "+word+" ") {
			return fmt.Sprintf("there is no command %q", word)
		}
		command += " " + word
	}
	for _, word := range arguments {
		name := flagPattern.FindStringSubmatch(word)
		if name != nil && !regexp.MustCompile(`(?m)^ +(-\w, )?--?`+name[1]+`[ ,\[]`).MatchString(h.of(command)) {
			return fmt.Sprintf("there is no flag %q", word)
		}
	}
	return ""
}
