package manual

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

var (
	call = regexp.MustCompile(`(?m)(?:^|[\s(]|go run \./cmd/)(lockstepd?) +([a-z-][^\n|&;<>()#]*)`)
	// What is quoted is a value, and may hold anything.
	quoted = regexp.MustCompile(`'[^'\n]*'|"[^"\n]*"`)
	flag   = regexp.MustCompile(`^--?([a-z][a-z-]*)`)
)

// Calls returns the arguments of each call of a program in some lines of shell.
func Calls(program, text string) (calls [][]string) {
	text = quoted.ReplaceAllString(strings.ReplaceAll(text, "\\\n", " "), "VALUE")
	text = strings.ReplaceAll(text, " -- ", "\n") // as in: claude mcp add lockstep -- lockstep serve
	for _, match := range call.FindAllStringSubmatch(text, -1) {
		if match[1] == program {
			calls = append(calls, strings.Fields(match[2]))
		}
	}
	return calls
}

// Lines returns a block's lines of shell, with those that continue joined.
func (b Block) Lines() []string {
	if b.Language != "" && b.Language != "sh" {
		return nil
	}
	return strings.Split(strings.ReplaceAll(b.Text, "\\\n", " "), "\n")
}

// signedHeader begins the text that a record's signature covers, and only looks like a command.
const signedHeader = "lockstep record 1"

// CheckCalls holds the commands and flags of each call of a program, anywhere in the manual, to its binary's help.
func CheckCalls(t testing.TB, root, program, binary string) {
	helps := help{binary, map[string]string{}}
	count := 0
	for _, page := range Pages(t, root) {
		texts := page.Spans
		for _, block := range page.Blocks {
			texts = append(texts, block.Lines()...)
		}
		for _, text := range texts {
			for _, arguments := range Calls(program, strings.TrimPrefix(text, signedHeader)) {
				count++
				if helps.fault(arguments) != "" {
					t.Errorf("%s: %s: %s", page.Name, strings.TrimSpace(text), helps.fault(arguments))
				}
			}
		}
	}
	if count == 0 {
		t.Errorf("found no call of %s", program)
	}
	for _, wrong := range []string{"serv", "token creat", "serve --htp", "replay -histor"} {
		if helps.fault(strings.Fields(wrong)) == "" {
			t.Errorf("%q passes for a command", wrong)
		}
	}
}

type help struct {
	binary string
	texts  map[string]string
}

func (h help) of(command string) string {
	if h.texts[command] == "" {
		out, _ := exec.Command(h.binary, strings.Fields(command+" --help")...).Output()
		_, h.texts[command], _ = strings.Cut(string(out), "Usage:\n")
	}
	return h.texts[command]
}

func (h help) fault(arguments []string) string {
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
		name := flag.FindStringSubmatch(word)
		if name != nil && !regexp.MustCompile(`(?m)^ +(-\w, )?--?`+name[1]+`[ ,\[]`).MatchString(h.of(command)) {
			return fmt.Sprintf("there is no flag %q", word)
		}
	}
	return ""
}
