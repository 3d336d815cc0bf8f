// Package modeller serves the page on which people draw and try models. The page is built from server/web by `make build`; a
// binary built without it shows instructions instead.
//
// Start at [Serve]. The package must never read sessions or models itself: the page calls the gateway for those.
//
// This package is not part of the promised API.
package modeller

import (
	"compress/gzip"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/lockstep/lockstep/server/layout"
)

// built holds the page's files, each gzipped. It is empty unless `make build` has run.
//
//go:embed all:built
var built embed.FS

const (
	head = `<link rel="stylesheet" href="/modeller/modeller.css"><script type="module" src="/modeller/modeller.js"></script>`
	body = `<div id="modeller"></div><noscript><p class="welcome">The modeller needs JavaScript. Turn it on for this site.</p></noscript>`

	missingBody = `<div class="card padded stack slim"><h1>This binary has no modeller</h1>
<p>It was built with Go alone. With Go and Node.js installed, these commands make a <code>bin/lockstep</code> that has it:</p>
<pre>git clone https://github.com/lockstep/lockstep
make -C lockstep build</pre>
<p>Until then, <code>lockstep validate</code>, <code>simulate</code> and <code>replay</code> run the same engines in a terminal.</p></div>`

	// A web worker follows the content security policy of its own script, and only the worker may compile WebAssembly.
	workerPolicy = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; connect-src 'self'"
)

var mediaTypes = map[string]string{
	".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".txt": "text/plain; charset=utf-8", ".wasm": "application/wasm",
}

// Serve adds the modeller's routes to the mux of the pages that need a sign-in.
func Serve(signedIn *http.ServeMux) {
	files, _ := fs.Sub(built, "built") // the name is valid
	assets{files}.addRoutes(signedIn)
}

// assets serves the built files.
type assets struct{ files fs.FS }

func (s assets) addRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET "+layout.Modeller, func(w http.ResponseWriter, r *http.Request) { layout.Write(w, r, s.page()) })
	mux.HandleFunc("GET "+layout.Modeller+"/{file}", s.serveFile)
}

func (s assets) page() layout.Page {
	if _, err := fs.Stat(s.files, "modeller.js.gz"); err != nil {
		return layout.Page{Title: "Modeller", Section: layout.Modeller, Body: missingBody}
	}
	return layout.Page{Title: "Modeller", Section: layout.Modeller, Head: head, Body: body, Editor: true}
}

func (s assets) serveFile(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	file, err := s.files.Open(name + ".gz")
	if err != nil {
		http.Error(w, "The modeller has no such file. Reload the page.", http.StatusNotFound)
		return
	}
	defer file.Close()
	gzipped := file.(io.ReadSeeker)
	header := w.Header()
	header.Set("Content-Type", mediaTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", workerPolicy)
	header.Set("Cache-Control", "private, no-cache")
	header.Set("Vary", "Accept-Encoding")
	if !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		if plain, err := gzip.NewReader(gzipped); err == nil {
			_, _ = io.Copy(w, plain)
		}
		return
	}
	header.Set("Content-Encoding", "gzip")
	header.Set("ETag", etagOf(gzipped))
	// ServeContent leaves the length of encoded content out.
	if info, err := file.Stat(); err == nil {
		header.Set("Content-Length", fmt.Sprint(info.Size()))
	}
	r.Header.Del("Range")
	http.ServeContent(w, r, name, time.Time{}, gzipped)
}

// etagOf returns an ETag made of the checksum and the length at the end of a gzip file.
func etagOf(gzipped io.ReadSeeker) string {
	var trailer [8]byte
	if _, err := gzipped.Seek(-int64(len(trailer)), io.SeekEnd); err == nil {
		_, _ = io.ReadFull(gzipped, trailer[:])
	}
	return fmt.Sprintf(`"%x"`, trailer)
}
