//go:build unix

// Package testpostgres runs a real PostgreSQL for a test, in a temporary folder and on loopback.
// Start at [Start]. Only tests import it.
package testpostgres

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/internal/testport"
)

// nobodyID is the user and group that run the server when the test runs as root, which PostgreSQL refuses.
const nobodyID = 65534

// Server is a cluster that lasts until its test ends. It is not safe for concurrent use.
type Server struct {
	tb          testing.TB
	bin, folder string
	port        string
	process     *exec.Cmd
	exited      chan struct{}
	databases   int
}

// Start creates and starts a cluster. If PostgreSQL is not installed it skips the test or, in CI, fails it.
func Start(tb testing.TB) *Server {
	tb.Helper()
	s := &Server{tb: tb, bin: findBinDir()}
	if s.bin == "" && os.Getenv("CI") == "" {
		tb.Skip("PostgreSQL is not installed; `make postgres` installs it")
	}
	if s.bin == "" {
		tb.Fatal("PostgreSQL is not installed, and CI needs it")
	}
	// The server may run as another user, who cannot enter tb.TempDir().
	folder, err := os.MkdirTemp("", "lockstep-postgres-")
	s.check(err)
	s.folder = folder
	tb.Cleanup(func() {
		s.Crash()
		_ = os.RemoveAll(folder)
	})
	if os.Geteuid() == 0 {
		s.check(os.Chown(folder, nobodyID, nobodyID))
		// The repository may be in a folder that only root can enter.
		if rest, cached := strings.CutPrefix(s.bin, cacheDir()); cached {
			s.run(exec.Command("cp", "-a", cacheDir(), filepath.Join(folder, "programs")))
			s.bin = filepath.Join(folder, "programs", rest)
		}
	}
	s.run(s.serverCommand("initdb", "--pgdata", "data", "--username", "postgres", "--auth", "trust", "--encoding", "UTF8", "--no-locale", "--no-sync"))
	_, s.port, _ = net.SplitHostPort(testport.Address(tb))
	s.Resume()
	return s
}

// findBinDir returns the folder that holds initdb and the other programs, or "". The script .ci/postgres looks in the same places.
func findBinDir() string {
	onPath, _ := exec.LookPath("initdb")
	onPath, _ = filepath.EvalSymlinks(onPath)
	for _, pattern := range []string{cacheDir() + "/bin/initdb", cacheDir() + "/usr/lib/postgresql/*/bin/initdb", "/usr/lib/postgresql/*/bin/initdb", onPath} {
		if found, _ := filepath.Glob(pattern); len(found) > 0 && filepath.IsAbs(pattern) {
			return filepath.Dir(slices.Max(found))
		}
	}
	return ""
}

// cacheDir is where `make postgres` installs PostgreSQL.
func cacheDir() string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(here, "../../../.cache/postgres")
}

func (s *Server) check(err error) {
	s.tb.Helper()
	if err != nil {
		s.tb.Fatal(err)
	}
}

func (s *Server) command(program string, arguments ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), arguments...)
	cmd.Dir = s.folder
	cmd.Env = []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH")}
	// Debian packages that were unpacked, not installed, have their libraries under the same root.
	if root, _, _ := strings.Cut(s.bin, "/usr/lib/postgresql/"); root != "" && root != s.bin {
		libraries, _ := filepath.Glob(root + "/usr/lib/*-linux-*")
		more, _ := filepath.Glob(root + "/lib/*-linux-*")
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+strings.Join(append(libraries, more...), ":"))
	}
	return cmd
}

// serverCommand is like command, but runs as the owner of the cluster.
func (s *Server) serverCommand(program string, arguments ...string) *exec.Cmd {
	cmd := s.command(program, arguments...)
	cmd.SysProcAttr = processAttributes()
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobodyID, Gid: nobodyID}
	}
	return cmd
}

func (s *Server) run(cmd *exec.Cmd) []byte {
	s.tb.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.tb.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return out
}

// Resume starts the server, and waits until it accepts connections.
func (s *Server) Resume() {
	s.tb.Helper()
	log, err := os.Create(filepath.Join(s.folder, "log"))
	s.check(err)
	defer log.Close()
	process := s.serverCommand("postgres", "-D", "data", "-p", s.port, "-h", "127.0.0.1", "-k", "")
	exited := make(chan struct{})
	process.Stderr = log
	s.check(process.Start())
	s.process = process
	s.exited = exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	deadline := time.After(2 * time.Minute)
	for {
		conn, err := pgx.Connect(context.Background(), s.url("postgres"))
		if err == nil {
			s.check(conn.Close(context.Background()))
			return
		}
		select {
		case <-time.After(25 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		text, _ := os.ReadFile(log.Name())
		s.tb.Fatalf("PostgreSQL did not start: %v\n%s", err, text)
	}
}

// Crash ends the server with no checkpoint, so that it has to recover.
func (s *Server) Crash() {
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGQUIT)
		<-s.exited
		s.process = nil
	}
}

// Freeze pauses the server and its connections, which then neither answer nor close, as behind a broken network.
func (s *Server) Freeze() (unfreeze func()) {
	s.tb.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.url("postgres"))
	s.check(err)
	defer conn.Close(ctx)
	s.check(s.process.Process.Signal(syscall.SIGSTOP))
	rows, _ := conn.Query(ctx, `SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()`)
	pids, err := pgx.CollectRows(rows, pgx.RowTo[int])
	pids = append(pids, s.process.Process.Pid)
	signal := func(signal syscall.Signal) {
		for _, pid := range pids {
			_ = syscall.Kill(pid, signal) // it may have ended by itself
		}
	}
	unfreeze = func() {
		signal(syscall.SIGCONT)
		pids = nil
	}
	s.tb.Cleanup(unfreeze)
	s.check(err)
	signal(syscall.SIGSTOP)
	return unfreeze
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%s/%s?sslmode=disable", s.port, database)
}

// NewDatabase returns the URL of an empty database.
func (s *Server) NewDatabase() string {
	s.tb.Helper()
	s.databases++
	name := "test" + strconv.Itoa(s.databases)
	s.SQL(s.url("postgres"), "CREATE DATABASE "+name)
	return s.url(name)
}

// SQL runs a script with psql, and returns the bare values that it selects.
func (s *Server) SQL(url, script string) string {
	s.tb.Helper()
	cmd := s.command("psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set", "ON_ERROR_STOP=1", url)
	cmd.Stdin = strings.NewReader(script)
	return strings.TrimSpace(string(s.run(cmd)))
}

// Dump returns the output of pg_dump for a database.
func (s *Server) Dump(url string, flags ...string) string {
	s.tb.Helper()
	return string(s.run(s.command("pg_dump", append(flags, "--no-owner", url)...)))
}
