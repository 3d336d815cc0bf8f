package dbos

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	transact "github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/workflows/engine"
)

// The queues. An agent's turns and tool calls are commands. Timers have their own, so that slow commands do not make them late.
const (
	commandQueue = "commands"
	timerQueue   = "timers"
)

const (
	workflowName = "lockstep.job"
	// jobFormat stands in for DBOS's hash of the binary, so that the next release takes up this one's jobs.
	jobFormat = "1"
)

// job is the input of a DBOS workflow. It only points into a session, whose record says what is to be done, if anything still is.
type job struct {
	Queue   string `json:"queue"`
	Session string `json:"session"`
	// Target is a command's key, or the time at which a timer is due, in Unix milliseconds.
	Target int64 `json:"target"`
	Tries  int   `json:"tries,omitempty"`
}

// jobsFor returns what a commit adds to a session's backlog.
func jobsFor(index string, before, after host.Backlog) (jobs []job) {
	for _, key := range after.Commands {
		if !slices.Contains(before.Commands, key) {
			jobs = append(jobs, job{Queue: commandQueue, Session: index, Target: int64(key)})
		}
	}
	if !after.Due.IsZero() && !after.Due.Equal(before.Due) {
		jobs = append(jobs, job{Queue: timerQueue, Session: index, Target: after.Due.UnixMilli()})
	}
	return jobs
}

// owedBy tells whether a backlog still holds the job. A timer that is later than the job's has a job of its own.
func (j job) owedBy(backlog host.Backlog) bool {
	if j.Queue == commandQueue {
		return slices.Contains(backlog.Commands, engine.Key(j.Target))
	}
	return !backlog.Due.IsZero() && backlog.Due.UnixMilli() == j.Target
}

// newID says in a workflow's id all that its job is, for an operator and for [jobOf].
func (j job) newID() string {
	return fmt.Sprintf("%s/%s/%d/%s", j.Session, j.Queue, j.Target, rand.Text())
}

func jobOf(id string) (j job, err error) {
	_, err = fmt.Sscan(strings.ReplaceAll(id, "/", " "), &j.Session, &j.Queue, &j.Target)
	return j, err
}

func (s *store) enqueue(tx pgx.Tx, jobs ...job) error {
	for _, j := range jobs {
		var delay time.Duration
		if j.Queue == timerQueue {
			delay = time.UnixMilli(j.Target + 1).Sub(s.now())
		}
		_, err := transact.Enqueue[bool](s.queues, j.Queue, workflowName, j,
			transact.WithEnqueueWorkflowID(j.newID()), transact.WithEnqueueDelay(delay), transact.WithEnqueueTransaction(tx))
		if err != nil {
			return err
		}
	}
	return nil
}

// checkEnvironment refuses the variables that DBOS heeds over its configuration. With them, servers would share
// an executor's id, pass over each other's jobs, or leave their recovery to a service outside.
func checkEnvironment() error {
	for _, name := range []string{"DBOS__VMID", "DBOS__APPVERSION", "DBOS__CLOUD"} {
		if os.Getenv(name) != "" {
			return fmt.Errorf("$%s would override how Lockstep's servers share their jobs; unset it", name)
		}
	}
	return nil
}

func (s *store) queueConfig(executorID string, migrated bool) transact.Config {
	return transact.Config{AppName: "lockstep", SystemDBPool: s.db.work, DatabaseSchema: "lockstep_dbos", SkipMigrations: migrated,
		ApplicationVersion: jobFormat, ExecutorID: executorID, Logger: slog.New(warnings{s.log.Handler(), s.ctx})}
}

// warnings leaves out what DBOS says of its ordinary work, and of being shut down.
type warnings struct {
	slog.Handler
	open context.Context
}

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.open.Err() == nil && w.Handler.Enabled(ctx, level)
}

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warnings{w.Handler.WithAttrs(attrs), w.open}
}
