//go:build unix

package main

import (
	"os"
	"testing"
)

// wantFiles checks the content of files, given as pairs of a path and its text. The text "" stands for no file.
func (r repository) wantFiles(pathsAndTexts ...string) {
	r.t.Helper()
	for i := 0; i < len(pathsAndTexts); i += 2 {
		content, _ := os.ReadFile(r.path(pathsAndTexts[i]))
		if string(content) != pathsAndTexts[i+1] {
			r.t.Errorf("%s has %q, want %q", pathsAndTexts[i], content, pathsAndTexts[i+1])
		}
	}
}

func TestRewindRestoresAnyActivitysStartAndCanBeUndone(t *testing.T) {
	t.Parallel()
	r := withSources(t).trustCommands("  test: ['true']")
	r.shell(`echo '*.bat eol=crlf' > .gitattributes && printf 'one\r\n' > run.bat && printf committed > a.txt`)
	r.workflow("{id: first, do: Do., checks: [test]}", "{id: second, do: Do., checks: [test]}", "{id: third, do: Do., scope: read-only}")
	r.commit()
	r.write("a.txt", "the person's")
	a := r.serve().start("work", nil)
	r.shell(`printf first > a.txt && printf 'two\r\n' > run.bat`)
	a.complete(nil)
	r.shell(`printf second > a.txt && mkdir new && printf second > new/b.txt`)
	a.complete(nil).at("active third")
	r.write("c.txt", "third")

	wantText(t, r.run("rewind", "latest", "third"), "c.txt", "--undo")
	r.wantFiles("a.txt", "second", "c.txt", "")
	wantText(t, r.run("rewind", "latest"), "lockstep accept")
	r.wantFiles("a.txt", "the person's", "run.bat", "one\r\n", "new/b.txt", "")
	r.run("rewind", "latest", "--undo")
	r.wantFiles("a.txt", "second", "run.bat", "two\r\n", "new/b.txt", "second")

	// At a terminal the rewind is the person's edit, so it does not break the open activity's scope.
	r.wantExit(0, r.atTerminal("", "", "rewind", "latest", "second"))
	r.wantFiles("a.txt", "first", "new/b.txt", "")
	a.complete(nil).at("completed")
	if action := r.record("latest", "operator.action")[0].Attrs; action.String("action") != "rewind" {
		t.Errorf("the first command on the record is %s", action.Value().Literal())
	}

	r.write("later.txt", "the person's")
	r.run("rewind", "latest", "first")
	r.wantFiles("a.txt", "the person's", "run.bat", "one\r\n", "later.txt", "the person's")
	for range 3 {
		r.run("rewind", "latest", "--undo")
	}
	r.wantFiles("a.txt", "second", "c.txt", "third")
	wantText(t, r.exits(1, "rewind", "latest", "--undo").stderr, "no rewind to undo")
	wantText(t, r.exits(2, "rewind", "latest", "secnd").stderr, "Did you mean second")
}

func TestRewindRestoresTheActivityInWhichASessionWasEnded(t *testing.T) {
	t.Parallel()
	r := withSources(t).trustCommands("  test: ['true']")
	r.workflow("{id: first, do: Do., checks: [test]}", "{id: second, do: Do., checks: [test]}")
	r.commit()
	r.write("note.txt", "the person's")
	a := r.serve().start("work", nil)
	r.write("a.txt", "first")
	a.complete(nil)
	r.shell(`rm note.txt && printf second > a.txt`)
	a.ok("end_session", args{"reason": "Too hard."})
	r.write("later.txt", "the person's")
	r.run("rewind", "latest", "second")
	r.wantFiles("a.txt", "first", "note.txt", "the person's", "later.txt", "the person's")
	r.run("rewind", "latest")
	r.wantFiles("a.txt", "")

	a.start("work", nil)
	r.write("note.txt", "the agent's")
	r.run("cancel", a.view.Session)
	r.run("rewind", a.view.Session)
	r.wantFiles("note.txt", "the person's")

	// Under a config that is not trusted, the workspace is not read.
	a.start("work", nil)
	r.write(configFile, r.read(configFile)+"# changed\n")
	r.run("cancel", a.view.Session)
	wantText(t, r.exits(0, "rewind", a.view.Session).stderr, "were not kept")
}
