package git

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// Query runs a reading command, such as status or diff, in dir. It runs no filter, and stops once it has limit bytes.
func Query(ctx context.Context, dir string, limit int, args ...string) (out string, cut bool, err error) {
	if _, _, err := Find(ctx, dir); err != nil {
		return "", false, err
	}
	keys, err := run(ctx, dir, "config", "--list", "--name-only", "-z")
	if err != nil {
		return "", false, err
	}
	// Through the environment, since -c cannot name a filter that has = in its name.
	env := environment(true)
	count := 0
	for key := range strings.SplitSeq(keys, "\x00") {
		if strings.HasPrefix(key, "filter.") {
			env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=", count))
			count++
		}
	}
	env = append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count))
	running, stop := context.WithCancel(ctx)
	defer stop()
	options := append(guards(), "--no-pager", "-c", "diff.autoRefreshIndex=false", "-c", "log.showSignature=false", "-c", "core.quotePath=false")
	cmd := exec.CommandContext(running, "git", append(options, args...)...)
	stdout := &firstBytes{limit: limit, full: stop}
	var stderr bytes.Buffer
	cmd.Dir = dir
	cmd.Env = env
	cmd.Stdout = stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Run(); ctx.Err() != nil {
		return "", false, ctx.Err()
	} else if err != nil && !stdout.cut {
		return "", false, fmt.Errorf("git failed (%w): %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout.kept), stdout.cut, nil
}

type firstBytes struct {
	kept  []byte
	limit int
	cut   bool
	full  func()
}

func (f *firstBytes) Write(p []byte) (int, error) {
	room := f.limit - len(f.kept)
	f.kept = append(f.kept, p[:min(len(p), room)]...)
	if len(p) > room {
		f.cut = true
		f.full()
	}
	return len(p), nil
}
