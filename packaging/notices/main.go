// Notices gathers the licences of all that a release holds of other people's: Go's own, each module
// linked for any system, and the npm packages of the modeller. It fails for one that states no licence.
//
//	go run ./packaging/notices OUT
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const preface = `Lockstep's programs hold the works below, unchanged, each under its own licence.
The source of a Go module is fetched by "go mod download NAME@VERSION", and that of
an npm package by "npm pack NAME@VERSION".
`

var (
	legalFile      = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([-_][^.]*)?(\.(md|txt|mit|bsd))?$`)
	readmeFile     = regexp.MustCompile(`(?i)^readme\.md$`)
	licenceSection = regexp.MustCompile(`(?im)^#+ *licen[cs]e\b[^#]*`)
)

// work is one module or package. Its licence is named only where a manifest names it.
type work struct{ name, folder, licence string }

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: notices OUT")
		os.Exit(2)
	}
	if err := write(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "notices:", err)
		os.Exit(1)
	}
}

func write(out string) error {
	modules, err := goModules()
	if err != nil {
		return err
	}
	packages, err := npmPackages(filepath.Join("server", "web"))
	if err != nil {
		return err
	}
	text := bytes.NewBufferString(preface)
	for _, w := range slices.Concat(modules, packages) {
		terms, err := w.terms()
		if err != nil {
			return err
		}
		fmt.Fprintf(text, "\n%s\n%s\n%[1]s\n\n%[3]s\n", strings.Repeat("=", 80), w.name, terms)
	}
	return os.WriteFile(out, text.Bytes(), 0o644)
}

func (w work) terms() (string, error) {
	texts, err := w.read(legalFile)
	if err != nil || texts != "" {
		return texts, err
	}
	readme, err := w.read(readmeFile)
	if section := licenceSection.FindString(readme); err != nil || section != "" {
		return section, err
	}
	if w.licence == "" {
		return "", fmt.Errorf("%s states no licence, so it cannot be shipped", w.name)
	}
	return "Licence: " + w.licence + ". The package ships no text of it.", nil
}

// read joins the files at the top of the work that have such names.
func (w work) read(names *regexp.Regexp) (string, error) {
	files, err := os.ReadDir(w.folder)
	var texts []string
	for _, file := range files {
		if file.IsDir() || !names.MatchString(file.Name()) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(w.folder, file.Name()))
		if err != nil {
			return "", err
		}
		texts = append(texts, strings.TrimSpace(string(text)))
	}
	return strings.Join(texts, "\n\n"), err
}

func goModules() ([]work, error) {
	const format = `{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}`
	var lines []string
	for _, system := range []string{"linux", "darwin", "windows"} {
		listed, err := goTool(system, "list", "-deps", "-f", format, "./cmd/...")
		if err != nil {
			return nil, err
		}
		lines = append(lines, strings.Split(listed, "\n")...)
	}
	root, err := goTool("", "env", "GOROOT")
	works := []work{{name: "The Go standard library", folder: root}}
	slices.Sort(lines)
	for _, line := range slices.Compact(lines) {
		if name, folder, found := strings.Cut(line, " "); found {
			works = append(works, work{name: name, folder: folder})
		}
	}
	return works, err
}

func goTool(system string, arguments ...string) (string, error) {
	cmd := exec.Command("go", arguments...)
	cmd.Env = append(os.Environ(), "GOOS="+system)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}

// npmPackages are those that the lock file does not keep for development alone.
func npmPackages(project string) ([]work, error) {
	var lock struct {
		Packages map[string]struct {
			Version, License string
			Dev, DevOptional bool
		}
	}
	text, err := os.ReadFile(filepath.Join(project, "package-lock.json"))
	if err == nil {
		err = json.Unmarshal(text, &lock)
	}
	var works []work
	for path, p := range lock.Packages {
		const marker = "node_modules/"
		if at := strings.LastIndex(path, marker); at >= 0 && !p.Dev && !p.DevOptional {
			works = append(works, work{path[at+len(marker):] + "@" + p.Version, filepath.Join(project, path), p.License})
		}
	}
	slices.SortFunc(works, func(a, b work) int { return strings.Compare(a.name, b.name) })
	return slices.CompactFunc(works, func(a, b work) bool { return a.name == b.name }), err
}
