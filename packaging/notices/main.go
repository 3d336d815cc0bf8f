// Notices gathers the licences of the third-party code in a release: Go itself, each module linked for any system,
// and the npm packages of the modeller. It fails if one of them states no licence.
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

// dependency is one Go module or npm package. Its licence field is set only if a manifest names the licence.
type dependency struct{ name, folder, licence string }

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
	for _, d := range slices.Concat(modules, packages) {
		licenceText, err := d.licenceText()
		if err != nil {
			return err
		}
		fmt.Fprintf(text, "\n%s\n%s\n%[1]s\n\n%[3]s\n", strings.Repeat("=", 80), d.name, licenceText)
	}
	return os.WriteFile(out, text.Bytes(), 0o644)
}

// licenceText returns the dependency's licence files, or else the licence section of its README, or else the
// licence's name.
func (d dependency) licenceText() (string, error) {
	texts, err := d.read(legalFile)
	if err != nil || texts != "" {
		return texts, err
	}
	readme, err := d.read(readmeFile)
	if section := licenceSection.FindString(readme); err != nil || section != "" {
		return section, err
	}
	if d.licence == "" {
		return "", fmt.Errorf("%s states no licence, so it cannot be shipped", d.name)
	}
	return "Licence: " + d.licence + ". The package ships no text of it.", nil
}

// read concatenates the files in the dependency's top folder whose names match.
func (d dependency) read(names *regexp.Regexp) (string, error) {
	files, err := os.ReadDir(d.folder)
	if err != nil {
		return "", err
	}
	var texts []string
	for _, file := range files {
		if file.IsDir() || !names.MatchString(file.Name()) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(d.folder, file.Name()))
		if err != nil {
			return "", err
		}
		texts = append(texts, strings.TrimSpace(string(text)))
	}
	return strings.Join(texts, "\n\n"), nil
}

func goModules() ([]dependency, error) {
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
	if err != nil {
		return nil, err
	}
	dependencies := []dependency{{name: "The Go standard library", folder: root}}
	slices.Sort(lines)
	for _, line := range slices.Compact(lines) {
		if name, folder, found := strings.Cut(line, " "); found {
			dependencies = append(dependencies, dependency{name: name, folder: folder})
		}
	}
	return dependencies, nil
}

func goTool(system string, arguments ...string) (string, error) {
	cmd := exec.Command("go", arguments...)
	cmd.Env = append(os.Environ(), "GOOS="+system)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}

// npmPackages returns the packages in a project's lock file, except those used only for development.
func npmPackages(project string) ([]dependency, error) {
	var lock struct {
		Packages map[string]struct {
			Version, License string
			Dev, DevOptional bool
		}
	}
	text, err := os.ReadFile(filepath.Join(project, "package-lock.json"))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &lock); err != nil {
		return nil, err
	}
	var dependencies []dependency
	for path, p := range lock.Packages {
		const marker = "node_modules/"
		if at := strings.LastIndex(path, marker); at >= 0 && !p.Dev && !p.DevOptional {
			dependencies = append(dependencies, dependency{path[at+len(marker):] + "@" + p.Version, filepath.Join(project, path), p.License})
		}
	}
	slices.SortFunc(dependencies, func(a, b dependency) int { return strings.Compare(a.name, b.name) })
	return slices.CompactFunc(dependencies, func(a, b dependency) bool { return a.name == b.name }), nil
}
