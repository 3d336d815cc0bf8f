package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// binary is lockstepd, which is slow to link, so all the tests in this folder share one build.
var binary string

// lockstepBinary is lockstep.
var lockstepBinary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "lockstepd-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "lockstepd")
	lockstepBinary = filepath.Join(folder, "lockstep")
	// With no flag that changes what is compiled, the SDKs come from the build cache.
	if out, err := exec.Command("go", "build", "-ldflags=-s", "-o", folder, ".", "../lockstep").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("go build: %v\n%s", err, out))
	}
	m.Run()
}

func TestOnlyLockstepdLinksAModelSDKOrATeamHost(t *testing.T) {
	for program, want := range map[string]bool{"../lockstep": false, ".": true} {
		linked, err := exec.Command("go", "list", "-deps", program).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, sdk := range []string{"anthropic-sdk-go", "openai-go", "google.golang.org/genai", "dbos-transact", "jackc/pgx", "hashicorp/raft"} {
			if strings.Contains(string(linked), sdk) != want {
				t.Errorf("%s links %s: %v", program, sdk, !want)
			}
		}
	}
}
