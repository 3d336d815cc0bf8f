package git

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Query runs a read-only git command, such as status or diff, in dir, and returns at most limit
// bytes of its output. No hook, filter or file system monitor runs. The caller must turn off
// what is specific to its command, such as diff's external programs.
func Query(ctx context.Context, dir string, limit int, args ...string) (out string, truncated bool, err error) {
	if _, _, err := Find(ctx, dir); err != nil {
		return "", false, err
	}
	env, err := environmentWithoutFilters(ctx, dir)
	if err != nil {
		return "", false, err
	}
	cmdCtx, stop := context.WithCancel(ctx)
	defer stop()
	options := []string{"--no-pager", "-c", "diff.autoRefreshIndex=false", "-c", "log.showSignature=false", "-c", "core.quotePath=false"}
	cmd := exec.CommandContext(cmdCtx, "git", slices.Concat(safetyOptions(), options, args)...)
	stdout := &limitedBuffer{limit: limit, onFull: stop}
	var stderr bytes.Buffer
	cmd.Dir = dir
	cmd.Env = env
	cmd.Stdout = stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = 5 * time.Second
	err = cmd.Run()
	if ctx.Err() != nil {
		return "", false, ctx.Err()
	}
	if err != nil && !stdout.truncated {
		return "", false, fmt.Errorf("git failed (%w): %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout.kept), stdout.truncated, nil
}

// environmentWithoutFilters returns an environment that blanks every filter that is configured
// for dir. The option -c cannot do that, since a filter's name may contain "=".
func environmentWithoutFilters(ctx context.Context, dir string) ([]string, error) {
	keys, err := run(ctx, dir, "config", "--list", "--name-only", "-z")
	if err != nil {
		return nil, err
	}
	env := environment(true)
	// The person's own settings in these variables come first, and stay in force. Git has just accepted the count.
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for key := range strings.SplitSeq(keys, "\x00") {
		if strings.HasPrefix(key, "filter.") {
			env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=", count))
			count++
		}
	}
	return append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count)), nil
}

// limitedBuffer keeps the first limit bytes that are written to it, and calls onFull when more arrive.
type limitedBuffer struct {
	kept      []byte
	limit     int
	truncated bool
	onFull    func()
}

func (f *limitedBuffer) Write(p []byte) (int, error) {
	room := f.limit - len(f.kept)
	f.kept = append(f.kept, p[:min(len(p), room)]...)
	if len(p) > room {
		f.truncated = true
		f.onFull()
	}
	return len(p), nil
}
