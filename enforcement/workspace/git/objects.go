package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
)

// MissingObjects returns those of the ids that the repository does not have.
func (r Repo) MissingObjects(ctx context.Context, ids []string) (map[string]bool, error) {
	out, err := runWith(ctx, environment(true), r.WorkTree, strings.Join(ids, "\n")+"\n",
		"--git-dir="+r.GitDir, "cat-file", "--buffer", "--batch-check=%(objectname)")
	missing := map[string]bool{}
	for line := range strings.Lines(out) {
		if id, isMissing := strings.CutSuffix(line, " missing\n"); isMissing {
			missing[id] = true
		}
	}
	return missing, err
}

// ReadObjects calls visit with the content of each object. It skips those that are missing or longer
// than limit.
func (r Repo) ReadObjects(ctx context.Context, ids []string, limit int64, visit func(id string, content []byte) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", append(safetyOptions(), "--git-dir="+r.GitDir, "cat-file", "--batch")...)
	cmd.Dir = r.WorkTree
	cmd.Env = environment(true)
	cmd.Stdin = strings.NewReader(strings.Join(ids, "\n") + "\n")
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := readBatch(bufio.NewReader(out), limit, visit); err != nil {
		cancel()
		_ = cmd.Wait() // it fails because it was cancelled
		return err
	}
	return cmd.Wait()
}

// readBatch parses the output of "git cat-file --batch".
func readBatch(batch *bufio.Reader, limit int64, visit func(id string, content []byte) error) error {
	for {
		header, err := batch.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		fields := strings.Fields(header) // id, type and size, or id and "missing"
		if len(fields) != 3 {
			continue
		}
		size, err := strconv.ParseInt(fields[2], 10, 64)
		if err != nil {
			return fmt.Errorf("git described an object as %q", header)
		}
		if size > limit {
			if _, err := io.CopyN(io.Discard, batch, size+1); err != nil {
				return err
			}
			continue
		}
		content := make([]byte, size+1) // a line feed follows it
		if _, err := io.ReadFull(batch, content); err != nil {
			return err
		}
		if err := visit(fields[0], content[:size]); err != nil {
			return err
		}
	}
}

// MergeFiles applies to the file ours the edits that lead from the file ancestor to the file theirs,
// and returns the result. Where they conflict, theirs wins. It changes none of the three.
func (r Repo) MergeFiles(ctx context.Context, ours, ancestor, theirs string) ([]byte, error) {
	out, err := r.run(ctx, "merge-file", "--stdout", "--theirs", ours, ancestor, theirs)
	return []byte(out), err
}
