package demo

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
)

// The module has one bug: an order of exactly 50 pays for shipping.
const (
	sourceFile = "shipping.go"
	source     = `package shop

// Shipping is free for orders of 50 or more.
func Shipping(total int) int {
	if total > 50 {
		return 0
	}
	return 5
}
`
	oldTestFile = "shipping_test.go"
	oldTest     = `package shop

import "testing"

func TestSmallOrderPays(t *testing.T) {
	if got := Shipping(20); got != 5 {
		t.Errorf("Shipping(20) = %d, want 5", got)
	}
}
`
	newTestFile = "free_test.go"
	newTest     = `package shop

import "testing"

func TestFreeAtFifty(t *testing.T) {
	if got := Shipping(50); got != 0 {
		t.Errorf("Shipping(50) = %d, want 0", got)
	}
}
`
	// The variables keep Go off the network, and away from the user's flags and workspace file.
	configText = `commands:
  test:
    run: [go, test, ./...]
    env: {GOPROXY: "off", GOTOOLCHAIN: local, GOWORK: "off", GOFLAGS: -mod=mod, CGO_ENABLED: "0"}
`
)

// project is the folder of the Go module that the agent works on.
type project string

func findPrograms() error {
	for _, program := range []string{"go", "git"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("the demo runs a small Go module's tests in a git repository, and %s is not on the PATH. Install it, and run the demo again", program)
		}
	}
	return nil
}

// create writes the module, and commits it.
func (p project) create(ctx context.Context) error {
	files := map[string]string{"go.mod": "module shop\n\ngo 1.18\n", sourceFile: source, oldTestFile: oldTest, config.Path: configText}
	for name, text := range files {
		if err := p.write(name, text); err != nil {
			return err
		}
	}
	for _, command := range [][]string{{"init", "--quiet"}, {"add", "--all"}, {"commit", "--quiet", "--message", "Charge for shipping"}} {
		if err := p.git(ctx, command...); err != nil {
			return err
		}
	}
	return nil
}

func (p project) write(name, text string) error {
	path := filepath.Join(string(p), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

// git runs with none of the user's settings, so that no hook, signing key or identity of theirs plays a part.
func (p project) git(ctx context.Context, arguments ...string) error {
	settings := []string{"-c", "user.name=Demo", "-c", "user.email=demo@example.com", "-c", "core.excludesFile=", "-c", "maintenance.auto=false"}
	cmd := exec.CommandContext(ctx, "git", append(settings, arguments...)...)
	cmd.Dir = string(p)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "GIT_") })
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	output, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("git %s failed in the demo's folder: %w: %s", arguments[0], err, strings.TrimSpace(string(output)))
	}
	return nil
}
