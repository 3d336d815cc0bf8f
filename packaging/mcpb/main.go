// Mcpb packs one build of lockstep as a bundle for Claude Desktop.
//
//	go run ./packaging/mcpb BINARY GOOS VERSION OUT.mcpb [DOCUMENT...]
package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

type object = map[string]any

// usualPath has the folders where tools are mostly installed, since Claude Desktop starts a server with a bare PATH.
const usualPath = "/opt/homebrew/bin:/usr/local/bin:/usr/local/go/bin:/usr/bin:/bin"

func main() {
	if len(os.Args) < 5 {
		fmt.Fprintln(os.Stderr, "usage: mcpb BINARY GOOS VERSION OUT.mcpb [DOCUMENT...]")
		os.Exit(2)
	}
	if err := pack(os.Args[1], os.Args[2], os.Args[3], os.Args[4], os.Args[5:]); err != nil {
		fmt.Fprintln(os.Stderr, "mcpb:", err)
		os.Exit(1)
	}
}

func manifest(entryPoint, system, version string) object {
	launch := object{"command": "${__dirname}/" + entryPoint, "args": []string{"serve", "--workspace", "${user_config.workspace}"}}
	asked := object{"workspace": object{"type": "directory", "title": "Project", "required": true,
		"description": "The folder that the agent works in, or one that holds several projects."}}
	if system == "windows" {
		system = "win32"
	} else {
		launch["env"] = object{"PATH": "${user_config.path}"}
		asked["path"] = object{"type": "string", "title": "PATH", "default": usualPath,
			"description": "Where checks find their tools. Paste what `echo $PATH` prints in your terminal."}
	}
	return object{
		"manifest_version": "0.3",
		"name":             "lockstep",
		"display_name":     "Lockstep",
		"version":          version,
		"description":      "Holds a coding agent to a workflow, and leaves a signed record.",
		"author":           object{"name": "The Lockstep maintainers"},
		"license":          "Apache-2.0",
		"server":           object{"type": "binary", "entry_point": entryPoint, "mcp_config": launch},
		"user_config":      asked,
		"tools_generated":  true, "prompts_generated": true,
		"compatibility": object{"platforms": []string{system}},
	}
}

func pack(binary, system, version, out string, documents []string) error {
	entryPoint := "server/" + filepath.Base(binary)
	program, readErr := os.ReadFile(binary)
	described, encodeErr := json.MarshalIndent(manifest(entryPoint, system, version), "", "  ")
	if err := errors.Join(readErr, encodeErr); err != nil {
		return err
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	add := func(name string, mode fs.FileMode, content []byte) error {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		header.SetMode(mode)
		file, err := archive.CreateHeader(header)
		if err == nil {
			_, err = file.Write(content)
		}
		return err
	}
	for _, path := range documents {
		text, err := os.ReadFile(path)
		err = errors.Join(err, add(filepath.Base(path), 0o644, text))
		if err != nil {
			return err
		}
	}
	if err := errors.Join(add("manifest.json", 0o644, described), add(entryPoint, 0o755, program), archive.Close()); err != nil {
		return err
	}
	return os.WriteFile(out, packed.Bytes(), 0o644)
}
