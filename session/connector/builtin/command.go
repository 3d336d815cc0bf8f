package builtin

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/process"
	"github.com/lockstep/lockstep/session/connector"
)

const (
	commandFailed = "COMMAND_FAILED"
	mostOutput    = 64 << 10
	// mostEnvironment is within what every system lets one variable, and all of them, be.
	mostEnvironment = 30 << 10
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
	run.Timeout = -1 // the config gives each command its own
	return []*connector.Operation{run}
}

func runCommand(ctx context.Context, call connector.Call, in commandInput) (*commandResult, error) {
	command, err := configured("command", "commands", in.Name, call.Config.Commands)
	if err != nil {
		return nil, err
	}
	env, err := environmentOf(in.Input)
	if err != nil {
		return nil, err
	}
	env["LOCKSTEP_IDEMPOTENCY_KEY"], env["LOCKSTEP_SESSION"] = call.IdempotencyKey, call.Session
	ran, err := runParts(ctx, command, env, call.Workspace)
	quoted := strings.TrimSpace(strings.ToValidUTF8(ran.Tail[max(0, len(ran.Tail)-mostQuoted):], ""))
	switch {
	case err != nil:
		return nil, connector.Errorf(connector.InvalidArgument, "The command %s cannot be run: %v.", in.Name, err)
	case ran.Passed(), ran.Failed() && in.AllowFailure:
		return &commandResult{ExitCode: ran.ExitCode, Output: ran.Tail, Truncated: ran.Truncated}, nil
	case ran.Failed():
		return nil, connector.Retryablef(commandFailed, "The command %s exited with %d. %s", in.Name, ran.ExitCode, quoted)
	case ran.Outcome == checkrun.Missing:
		return nil, connector.Errorf(notConfigured, "The command %s cannot be run: %s.", in.Name, ran.Reason)
	case ran.Outcome == checkrun.TimedOut:
		return nil, connector.Retryablef(connector.TimedOut, "%s: %s. %s", in.Name, ran.Reason, quoted)
	}
	return nil, connector.Retryablef(commandFailed, "%s: %s. %s", in.Name, ran.Reason, quoted)
}

// runParts runs each command that a name stands for, up to the first that does not pass.
// The result is that of the last one run, with the end of all their output.
func runParts(ctx context.Context, command config.Command, env map[string]string, dir string) (checkrun.Result, error) {
	var all checkrun.Result
	for _, part := range command.Parts() {
		ran, err := process.Spec{Command: part, Env: env, Keep: mostOutput}.Run(ctx, dir)
		if err != nil {
			return ran, err
		}
		output := all.Tail + ran.Tail
		ran.Truncated = ran.Truncated || all.Truncated || len(output) > mostOutput
		ran.Tail = strings.ToValidUTF8(output[max(0, len(output)-mostOutput):], "")
		all = ran
		if !ran.Passed() {
			break
		}
	}
	return all, nil
}

// environmentOf gives every name a prefix, so that no caller can set PATH or LD_PRELOAD.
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
		env[variable], size = text, size+len(variable)+len(text)
		if size > mostEnvironment {
			return nil, connector.Errorf(connector.InvalidArgument, "A command's input has at most %d KiB. Pass more in a file, with fs:write.", mostEnvironment>>10)
		}
	}
	return env, nil
}
