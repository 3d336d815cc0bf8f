package raft_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"flag"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
)

// Each raft folder of testdata/frozen holds a node's directory as a kill would leave it, in one version of the formats: it joined
// from a whole snapshot, and its log is ahead of its state. Bolt's files are mostly zeros, so they are stored compressed.
const frozen = "../../../testdata/frozen"

var freeze = flag.String("freeze", "", "rewrite the sample in this folder of testdata/frozen; never for a version that was released")

type frozenSample struct {
	Ended, Open string
	EndedAt     trace.Head
	Handle      string // of the open session's activity
	Bearer      string
	// Fetching has a command in flight, and Resting waits for a timer that is due an hour after Time.
	Fetching, Resting string
	Time              time.Time
}

func TestWhatEarlierReleasesStoredStillOpens(t *testing.T) {
	if *freeze != "" {
		freezeSample(startCluster(t, 1), filepath.Join(frozen, *freeze))
	}
	samples := must(filepath.Glob(filepath.Join(frozen, "raft-*")))
	if len(samples) == 0 {
		t.Fatal("there is no sample")
	}
	for _, folder := range samples {
		for _, lost := range []string{"nothing", "state.db"} {
			t.Run(filepath.Base(folder)+" without "+lost, func(t *testing.T) {
				c := newCluster(t, 1)
				n := c.nodes[0]
				var sample frozenSample
				c.check(json.Unmarshal(must(os.ReadFile(filepath.Join(folder, "sample.json"))), &sample))
				c.copyNode(filepath.Join(folder, "node"), n.config.Dir)
				c.check(os.RemoveAll(n.path(lost)))
				n.options.Workflows = nil
				c.clockOffset.Store(int64(time.Until(sample.Time)))
				c.fetch = func(context.Context, *node, connector.Call) (string, error) { return "after the thaw", nil }
				c.start()

				if head := n.record(sample.Ended).Head; head != sample.EndedAt {
					t.Errorf("the record ended at %v, and now ends at %v", sample.EndedAt, head)
				}
				if caller, err := n.service.Auth().Authenticate(t.Context(), sample.Bearer); caller.Role != auth.Auditor {
					t.Errorf("the token is that of %v, %v", caller, err)
				}
				if open, _, err := n.service.AsOwner().Recent(t.Context(), true, 0); len(open) != 3 {
					t.Errorf("the open sessions are %v, %v", open, err)
				}
				n.wantMark(sample.Open, "Café")
				if n.view(sample.Open).Activities[0].Handle != sample.Handle {
					t.Errorf("the handle is no longer %s", sample.Handle)
				}
				n.write(sample.Open, "on", "stop")
				n.record(sample.Open)
				n.wantMark(n.startSession("published"), "As published.")

				testassert.Eventually(c, "the work that was left to be done", func() bool {
					c.clockOffset.Add(int64(time.Hour))
					active, _ := n.host.Find(t.Context(), host.Filter{WorkflowID: "errand", Status: "active"}) // which loads no session
					return len(active) == 2
				})
				n.wantMark(sample.Fetching, "after the thaw")
				n.wantMark(sample.Resting, "before the freeze")
				n.record(sample.Fetching)
			})
		}
	}
}

// copyNode copies a node's directory. It compresses .db files, and decompresses .gz files.
func (c *cluster) copyNode(from, to string) {
	c.check(fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == "lock" || name == "listening" {
			return err
		}
		data := must(os.ReadFile(filepath.Join(from, name)))
		switch filepath.Ext(name) {
		case ".gz":
			name = strings.TrimSuffix(name, ".gz")
			data = must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(data)))))
		case ".db":
			var packed bytes.Buffer
			packer := must(gzip.NewWriterLevel(&packed, gzip.BestCompression))
			must(packer.Write(data))
			c.check(packer.Close())
			name += ".gz"
			data = packed.Bytes()
		}
		c.check(os.MkdirAll(filepath.Dir(filepath.Join(to, name)), 0o755))
		return os.WriteFile(filepath.Join(to, name), data, 0o644)
	}))
}

func freezeSample(c *cluster, folder string) {
	first := c.nodes[0]
	// The paths stay in the record, so they are plain ones.
	const plain = "/tmp/lockstep-raft-sample"
	c.check(os.CopyFS(plain, os.DirFS("testdata")))
	defer os.RemoveAll(plain)
	first.stop()
	first.options.Workflows = []string{plain + "/workflows"}
	var fetches atomic.Int64
	c.fetch = func(ctx context.Context, _ *node, _ connector.Call) (string, error) {
		if fetches.Add(1) > 1 {
			<-ctx.Done()
		}
		return "before the freeze", ctx.Err()
	}
	first.start()
	startSession := func(workflow string) string {
		reply := first.service.StartSession(c.Context(), session.Request{Roots: []string{"/"}}, session.Starting{WorkflowID: workflow}) // in no workspace
		c.check(reply.Err())
		return reply.Result.(*view.View).Session
	}
	sample := frozenSample{Open: startSession("tally")}
	sample.Resting = startSession("errand")
	sample.Time = time.Now()
	first.write(sample.Resting, "")
	testassert.Eventually(c, "the timer", func() bool {
		return slices.ContainsFunc(first.record(sample.Resting).Rows, func(row trace.StoredRow) bool { return row.ElementID == "rest" })
	})
	admin := first.service.As(auth.Caller{Role: auth.Admin})
	files := map[string]string{"published.yaml": "id: published\nactivities: [{id: read, do: As published.}]\n"}
	must(admin.Published().Publish(c.Context(), admin.Caller(), workflows.Bundle{Main: "published.yaml", Files: files}, ""))
	must(admin.Published().Activate(c.Context(), admin.Caller(), "published", 1))
	first.write(sample.Open, slices.Repeat([]string{"past a saved case"}, 90)...)
	first.writeUntilCompacted(sample.Open)

	kept := c.add()
	kept.config.KeptEntries = 0
	kept.start()
	c.awaitMembers(first, kept)
	sample.Ended = startSession("tally")
	sample.Fetching = startSession("errand")
	first.write(sample.Fetching, "")
	pruned := startSession("tally")
	first.write(sample.Ended, "\"one\"\n\t<mark>\u2028", "stop")
	c.check(first.host.Remove(c.Context(), pruned))
	var err error
	sample.Bearer, _, err = first.service.Auth().CreateToken(c.Context(), auth.Auditor, "frozen")
	c.check(err)
	kept.removeOthers()
	kept.write(sample.Open, "Café")
	sample.EndedAt = kept.record(sample.Ended).Head
	sample.Handle = kept.view(sample.Open).Activities[0].Handle
	c.check(os.RemoveAll(folder))
	c.check(os.Mkdir(folder, 0o755))
	c.copyNode(kept.config.Dir, filepath.Join(folder, "node"))
	c.check(os.WriteFile(filepath.Join(folder, "sample.json"), append(must(json.MarshalIndent(sample, "", "  ")), '\n'), 0o644))
}
