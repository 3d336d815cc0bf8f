package cli

import (
	"encoding/json"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/hookstate"
	"github.com/lockstep/lockstep/session/query"
)

// statusLineCommand returns the command that a client runs to fill its status line. Claude Code and Copilot CLI send
// the chat's id and folder on standard input. Without them, it is about the working directory.
func (a *app) statusLineCommand() *cobra.Command {
	return &cobra.Command{Use: "statusline", Short: "Print the open session's activity, for a client's status line", Args: usage.Args(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var chat struct {
				ID  string `json:"session_id"`
				Dir string `json:"cwd"`
			}
			if !a.term.IsInteractive() {
				_ = json.NewDecoder(io.LimitReader(a.term.Stdin, terminal.MaxSetupBytes)).Decode(&chat)
			}
			if chat.Dir == "" {
				chat.Dir, _ = os.Getwd()
			}
			local := lazyService{options: session.Options{Home: a.home}}
			defer local.close()
			line := hookstate.StatusLine(a.home, chat.ID, chat.Dir, func() (query.Reader, error) { return local.reader(cmd.Context()) })
			if line == "" && !a.term.JSON {
				return nil
			}
			return a.term.Print(map[string]string{"line": line}, line)
		}}
}
