package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/process"
	"github.com/lockstep/lockstep/internal/redact"
	"github.com/lockstep/lockstep/session/connector"
)

const (
	commandFailed  = "COMMAND_FAILED"
	maxOutputBytes = 64 << 10
	// maxEnvironmentBytes is below every system's limits, both for one variable and for all of them.
	maxEnvironmentBytes = 30 << 10
)

type commandInput struct {
	Name         string                     `json:"name" jsonschema:"The command's name in the workspace's config"`
	Input        map[string]json.RawMessage `json:"input,omitempty" jsonschema:"Values for its environment: tag becomes INPUT_TAG. All but strings are written as JSON"`
	AllowFailure bool                       `json:"allow_failure,omitempty" jsonschema:"Return an exit code other than 0 as a result, and not as an error"`
}

type commandResult struct {
	ExitCode  int    `json:"exit_code"`
	Output    string `json:"output"`
	Truncated bool   `json:"truncated,omitempty"`
}

func commandOperations() []*connector.Operation {
	run := connector.New("command:run", "Run a command that the workspace's config names. Returns exit_code and the end of its output.", runCommand)
	run.Timeout = -1 // The config sets each command's timeout.
	return []*connector.Operation{run}
}

func runCommand(ctx context.Context, call connector.Call, in commandInput) (*commandResult, error) {
	command, err := lookUpConfigured("command", "commands", in.Name, call.Config.Commands)
	if err != nil {
		return nil, err
	}
	env, err := environmentOf(in.Input)
	if err != nil {
		return nil, err
	}
	env["LOCKSTEP_IDEMPOTENCY_KEY"] = call.IdempotencyKey
	env["LOCKSTEP_SESSION"] = call.Session
	outcome, err := runParts(ctx, command, env, call.Workspace)
	if outcome.Truncated {
		outcome.Tail = redact.FromWholeWord(outcome.Tail)
	}
	quoted := outcome.Tail
	if len(quoted) > maxQuotedBytes {
		quoted = redact.FromWholeWord(quoted[len(quoted)-maxQuotedBytes:])
	}
	quoted = strings.TrimSpace(strings.ToValidUTF8(quoted, ""))
	switch {
	case err != nil:
		return nil, connector.Errorf(connector.InvalidArgument, "The command %s cannot be run: %v.", in.Name, err)
	case outcome.Passed(), outcome.Failed() && in.AllowFailure:
		return &commandResult{ExitCode: outcome.ExitCode, Output: outcome.Tail, Truncated: outcome.Truncated}, nil
	case outcome.Failed():
		return nil, connector.Retryablef(commandFailed, "The command %s exited with %d. %s", in.Name, outcome.ExitCode, quoted)
	case outcome.Outcome == checkrun.Missing:
		return nil, connector.Errorf(notConfigured, "The command %s cannot be run: %v.", in.Name, startError(outcome.Reason))
	case outcome.Outcome == checkrun.TimedOut:
		return nil, connector.Retryablef(connector.TimedOut, "%s: %s. %s", in.Name, outcome.Reason, quoted)
	}
	return nil, connector.Retryablef(commandFailed, "%s: %s. %s", in.Name, outcome.Reason, quoted)
}

// startError turns the reason why a command did not start back into an error, so that a shortage of resources is recognised.
func startError(reason string) error {
	for _, shortage := range connector.Shortages {
		if prefix, ok := strings.CutSuffix(reason, shortage.Error()); ok {
			return fmt.Errorf("%s%w", prefix, shortage)
		}
	}
	return errors.New(reason)
}

// runParts runs each command that a name stands for, up to the first that does not pass.
// The result is that of the last one run, with the end of all their output.
func runParts(ctx context.Context, command config.Command, env map[string]string, dir string) (checkrun.Result, error) {
	var all checkrun.Result
	for _, part := range command.Parts() {
		outcome, err := process.Spec{Command: part, Env: env, Keep: maxOutputBytes}.Run(ctx, dir)
		if err != nil {
			return outcome, err
		}
		output := all.Tail + outcome.Tail
		outcome.Truncated = outcome.Truncated || all.Truncated || len(output) > maxOutputBytes
		outcome.Tail = strings.ToValidUTF8(output[max(0, len(output)-maxOutputBytes):], "")
		all = outcome
		if !outcome.Passed() {
			break
		}
	}
	return all, nil
}

// environmentOf converts a command's input to environment variables. It prefixes every name, so that a caller cannot
// set PATH or LD_PRELOAD.
func environmentOf(input map[string]json.RawMessage) (map[string]string, error) {
	env := map[string]string{}
	size := 0
	for name, value := range input {
		variable := "INPUT_" + strings.ToUpper(strings.NewReplacer("-", "_", " ", "_").Replace(name))
		if _, taken := env[variable]; taken || name == "" || strings.Trim(variable, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != "" {
			return nil, connector.Errorf(connector.InvalidArgument, "The input %.80q needs a name of its own, in letters, digits and _.", name)
		}
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		env[variable] = text
		size += len(variable) + len(text)
		if size > maxEnvironmentBytes {
			return nil, connector.Errorf(connector.InvalidArgument, "A command's input has at most %d KiB. Pass more in a file, with fs:write.", maxEnvironmentBytes>>10)
		}
	}
	return env, nil
}
