package cli

import (
	"bytes"
	"context"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/trace/report"
)

func (a *app) reportCommand() *cobra.Command {
	var history, keyFile, out string
	cmd := &cobra.Command{Use: "report (S | -history FILE)", Short: "Print a session as one HTML page, for a reviewer", Args: usage.Args(0, 1),
		Long: "Print a session as one self-contained HTML page: its verdict, findings, route, checks and approvals, and what is\n" +
			"proven against what is only reported. With -history it needs no home. --json prints the page's verdict.\n" +
			"Exit 0: the record is sound, however the session went. 1: it is not, and the page says why.",
		Example: "  lockstep report latest --out report.html\n  lockstep report -history record.json -key team.pem --out report.html",
		RunE: func(cmd *cobra.Command, args []string) error {
			if (history == "") == (len(args) == 0) {
				return usage.Error(cmd, "name either a session, such as latest, or an export with -history")
			}
			keys, err := a.readKeys(keyFile)
			if err != nil {
				return err
			}
			if history != "" {
				export, err := a.readExport(history)
				if err != nil {
					return err
				}
				return a.writeReport(report.New(export, keys, findings.Replay), out)
			}
			return a.onSession(func(ctx context.Context, service sessionBackend, index string) error {
				export, err := service.Export(ctx, index)
				if err != nil {
					return err
				}
				if keys == nil {
					keys, err = service.PublicKeys(ctx)
					if err != nil {
						return err
					}
				}
				return a.writeReport(report.New(export, keys, findings.Replay), out)
			})(cmd, args)
		}}
	cmd.Flags().StringVar(&history, "history", "", "an exported record's `file`; - for standard input")
	cmd.Flags().StringVar(&keyFile, "key", "", "check the signature with the public keys in this `file` (default, for S: the home's own)")
	cmd.Flags().StringVar(&out, "out", "", "write the page to this `file`")
	return cmd
}

// writeReport writes the page to the file out or to standard output. When standard output is free, or under
// --json, it prints the verdict there.
func (a *app) writeReport(r *report.Report, out string) error {
	if out != "" || !a.term.JSON {
		var page bytes.Buffer
		if err := r.WriteHTML(&page); err != nil {
			return err
		}
		if err := a.term.WriteOutput(out, page.Bytes()); err != nil {
			return err
		}
	}
	if out != "" || a.term.JSON {
		if err := a.term.Print(r, out+": "+r.Verdict+". "+r.Examined); err != nil {
			return err
		}
	}
	if !r.Sound {
		a.term.Notef("lockstep: %s. %s.", r.Verdict, r.Concerns[0].Title)
		return terminal.ErrAnswerNo
	}
	return nil
}
