package main

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/trace"
)

// A local-N folder of testdata/frozen holds what one version of the formats stored:
// a home with an ended session and an open one, and what an auditor took from it.

var freeze = flag.String("freeze", "", "write a new sample into this folder of testdata/frozen")

type frozenSample struct {
	Ended, Open string
	Handle      string // of the open session's activity
	Bearer      string
}

// sampleFolder is where samples are made, since paths stay in a record.
const sampleFolder = "/tmp/lockstep-sample"

// frozenSamples lists the samples of a kind, after making the one that -freeze names.
func frozenSamples(t *testing.T, kind string, fill func(t *testing.T, folder string)) []string {
	frozen := filepath.Join(root, "testdata", "frozen")
	if strings.HasPrefix(*freeze, kind+"-") {
		folder := filepath.Join(frozen, *freeze)
		for _, dir := range []string{folder, sampleFolder} {
			if err := os.Mkdir(dir, 0o755); err != nil {
				t.Fatal(err)
			}
		}
		t.Run("freeze", func(t *testing.T) { fill(t, folder) })
		_ = os.RemoveAll(sampleFolder)
	}
	samples := must(filepath.Glob(filepath.Join(frozen, kind+"-*")))
	if len(samples) == 0 {
		t.Fatal("there is no sample")
	}
	return samples
}

func (w *testWorkspace) freezeHome(folder string) {
	w.check(os.CopyFS(filepath.Join(folder, "home"), os.DirFS(w.home)))
	w.check(os.RemoveAll(filepath.Join(folder, "home", "locks")))
}

func TestWhatEarlierReleasesStoredStillOpens(t *testing.T) {
	for _, folder := range frozenSamples(t, "local", freezeSample) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			w := newWorkspace(t)
			w.check(os.CopyFS(w.home, os.DirFS(filepath.Join(folder, "home"))))
			sample := decode[frozenSample](t, w.read(filepath.Join(folder, "sample.json")))
			key := filepath.Join(folder, "key.pub")
			export := filepath.Join(folder, "export.json")
			tokens := filepath.Join(folder, "tokens.txt")

			w.run("replay", "-history", export, "-key", key)
			was := must(trace.ParseExport([]byte(w.read(export))))
			is := must(trace.ParseExport([]byte(w.run("export", sample.Ended))))
			if was.Head != is.Head {
				t.Errorf("the record ended at %v, and now ends at %v", was.Head, is.Head)
			}
			wantText(t, w.run("trace", "--from", tokens), "start_session", "STEP_MISSING", "CHECKPOINT_ACTIVE", "respond_checkpoint")
			wantText(t, w.run("token", "list"), "auditor", "frozen")

			a := w.serve()
			a.view.Session = sample.Open
			a.call("get_activity", nil)
			a.at("active implement")
			if a.view.Activities[0].Handle != sample.Handle {
				t.Errorf("the handle was %s, and is now %s", sample.Handle, a.view.Activities[0].Handle)
			}
			a.call("next_activity", a.report(args{"risk": "low"}))
			a.call("next_activity", a.report(nil))
			a.at("completed")
			w.run("replay", "-history", w.write("on.json", w.run("export", sample.Open)), "-key", key)
		})
	}
}

func freezeSample(t *testing.T, folder string) {
	w := withExamples(t, "change")
	w.check(os.CopyFS(sampleFolder+"/workflows", os.DirFS(w.models)))
	w.check(os.Mkdir(sampleFolder+"/project", 0o755))
	w.dir = sampleFolder + "/project"
	w.models = sampleFolder + "/workflows"

	a := w.serve().toPlan()
	a.warned("STEP_MISSING", "next_activity", a.report(args{"summary": "Caf\u00e9: \"one\" edit,\n\tand <no> more\u2028."}, args{"step_manifest": nil}))
	a.refused("CHECKPOINT_ACTIVE", "send_event", args{"name": "go"})
	a.answer("approve").complete(args{"risk": "low"})
	a.complete(args{"exact": json.Number("9223372036854775807.25"), "$odd": []any{nil, true, args{"b": 1, "a": 2}}}).at("completed")
	sample := frozenSample{Ended: a.view.Session, Bearer: strings.TrimSpace(w.run("token", "create", "--role", "auditor", "--name", "frozen"))}
	w.write(filepath.Join(folder, "tokens.txt"), strings.Join(a.tokens, "\n")+"\n")
	a.toImplement()
	sample.Open = a.view.Session
	sample.Handle = a.view.Activities[0].Handle
	a.stop()

	w.write(filepath.Join(folder, "export.json"), w.run("export", sample.Ended))
	w.write(filepath.Join(folder, "key.pub"), w.run("key"))
	w.write(filepath.Join(folder, "sample.json"), indented(must(json.Marshal(sample))))
	w.freezeHome(folder)
}
