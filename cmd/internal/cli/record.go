package cli

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"maps"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/authoring"
	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
)

func (a *app) recordCommands() []*cobra.Command {
	return []*cobra.Command{a.exportCommand(), a.keyCommand(), a.replayCommand(), a.reportCommand()}
}

func (a *app) exportCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{Use: "export S", Short: "Print a session's signed record, with its pinned workflow", Args: usage.Args(1, 1),
		RunE: a.onSession(func(ctx context.Context, service sessionBackend, index string) error {
			return service.UseExport(ctx, index, func(export *trace.ExportStream) error {
				return a.term.StreamOutput(out, export.Write)
			})
		})}
	cmd.Flags().StringVar(&out, "out", "", "write it to this `file`")
	return cmd
}

// openExport begins to read an exported record. Unless it fails, the caller must call closeFile.
func (a *app) openExport(path string) (export *trace.ExportStream, closeFile func(), err error) {
	text, closeFile, err := a.term.OpenText(path, terminal.MaxExportBytes)
	if err != nil {
		return nil, nil, err
	}
	stream, err := trace.ReadExport(text)
	if err != nil {
		closeFile()
		return nil, nil, fmt.Errorf("cannot use %s: %w", path, err)
	}
	rows := func(yield func(trace.StoredRow, error) bool) {
		for row, err := range stream.Rows {
			if err != nil {
				err = fmt.Errorf("cannot use %s: %w", path, err)
			}
			if !yield(row, err) {
				return
			}
		}
	}
	return &trace.ExportStream{Header: stream.Header, Rows: rows}, closeFile, nil
}

// readExport reads a whole exported record into memory.
func (a *app) readExport(path string) (*trace.Export, error) {
	stream, closeFile, err := a.openExport(path)
	if err != nil {
		return nil, err
	}
	defer closeFile()
	return stream.Collect()
}

// readKeys reads a file of public keys. It returns none if path is empty.
func (a *app) readKeys(path string) ([]ed25519.PublicKey, error) {
	if path == "" {
		return nil, nil
	}
	text, err := a.term.ReadText(path, terminal.MaxSetupBytes)
	if err != nil {
		return nil, err
	}
	keys, err := trace.ParsePublicKeys(text)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", path, err)
	}
	return keys, nil
}

func (a *app) replayCommand() *cobra.Command {
	var history, model, keyFile, process string
	cmd := &cobra.Command{Use: "replay -history FILE", Short: "Run a record's inputs through a fresh engine, and compare", Args: usage.Args(0, 0),
		Long: "Run a record's inputs through a fresh engine, and compare what it derives with what was recorded.\nIt needs no home. Exit 0: all match. 1: a divergence, a broken chain, an invalid signature or an unknown engine. 2: it could not run.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if history == "" {
				return usage.Error(cmd, "-history is missing: name a file that `lockstep export` wrote")
			}
			stream, closeFile, err := a.openExport(history)
			if err != nil {
				return err
			}
			defer closeFile()
			export := stream.Header
			keys, err := a.readKeys(keyFile)
			if err != nil {
				return err
			}
			workflow, loadErr := workflowToReplay(export, model, process)
			verdict, err := findings.ReplayStream(stream, workflow, keys)
			if err != nil {
				return err
			}
			// If the record's own model fails to load because the record was edited or comes from a later engine,
			// the answer is no. Any other failure to load means that the command cannot run.
			usesOwnModel := model == "" && process == "" && export.Bundle.Main != ""
			recordIsAtFault := usesOwnModel && (verdict.Chain != "intact" || verdict.VersionSkew)
			if loadErr != nil && !recordIsAtFault {
				return loadErr
			}
			for _, problem := range replayProblems(verdict, export) {
				a.term.Notef("lockstep: %s.", problem)
			}
			if err := a.term.PrintJSON(verdict); err != nil || verdict.Holds() {
				return err
			}
			return terminal.ErrAnswerNo
		}}
	cmd.Flags().StringVar(&history, "history", "", "the exported record's `file`; - for standard input")
	cmd.Flags().StringVar(&model, "model", "", "replay on this model's `file`, in place of the one in the record")
	cmd.Flags().StringVar(&process, "process", "", "the `id` of the workflow in that file (default: the recorded one)")
	cmd.Flags().StringVar(&keyFile, "key", "", "check the signature with the public keys in this `file`")
	return cmd
}

// replayProblems explains why a record's chain, signature or engine version is not acceptable.
func replayProblems(verdict trace.ReplayResult, export *trace.Export) (problems []string) {
	switch {
	case verdict.Chain != "intact":
		problems = append(problems, "this record was edited after it was exported: its hash chain is broken. Export the session again")
	case verdict.Signature == "invalid" && export.Signature.KeyID == "":
		problems = append(problems, "this record is not signed. Export the session again or, for a simulation's record, leave -key out")
	case verdict.Signature == "invalid":
		problems = append(problems, "no key in -key signed this record, which names the key "+export.Signature.KeyID+". `lockstep key` prints it where the session ran")
	}
	if verdict.VersionSkew {
		problems = append(problems, "this record names an engine that this build lacks. Replay it with the Lockstep that wrote it, or a later one")
	}
	return problems
}

// workflowToReplay loads the record's workflow, or the one in the file model. That file replaces only the main
// file of the record's bundle, so a model copied without its techniques and resources still finds them.
func workflowToReplay(export *trace.Export, model, process string) (*workflows.Workflow, error) {
	bundle := export.Bundle
	recorded := export.Started().WorkflowID
	if model != "" {
		replacement, err := catalog.ReadNear(model)
		if err != nil {
			return nil, authoring.ReadError(model, err)
		}
		bundle = workflows.Bundle{Main: replacement.Main, Files: map[string]string{}}
		maps.Copy(bundle.Files, export.Bundle.Files)
		delete(bundle.Files, export.Bundle.Main)
		maps.Copy(bundle.Files, replacement.Files)
	} else if bundle.Main == "" {
		return nil, fmt.Errorf("the record holds no model; name one with -model")
	}
	if process != "" {
		return workflows.Load(bundle, process)
	}
	workflow, err := workflows.Load(bundle, recorded)
	if err != nil && model != "" {
		return workflows.Load(bundle, "")
	}
	return workflow, err
}
