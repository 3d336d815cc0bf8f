// Mcpb packs one build of lockstep as a bundle for Claude Desktop.
//
//	go run ./packaging/mcpb BINARY GOOS VERSION OUT.mcpb [DOCUMENT...]
package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

type object = map[string]any

// usualPath lists the folders where tools are usually installed, since Claude Desktop starts a server with a
// minimal PATH.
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
	userConfig := object{"workspace": object{"type": "directory", "title": "Project", "required": true,
		"description": "The folder that the agent works in, or one that holds several projects."}}
	if system == "windows" {
		system = "win32"
	} else {
		launch["env"] = object{"PATH": "${user_config.path}"}
		userConfig["path"] = object{"type": "string", "title": "PATH", "default": usualPath,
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
		"user_config":      userConfig,
		"tools_generated":  true, "prompts_generated": true,
		"compatibility": object{"platforms": []string{system}},
	}
}

// pack writes the bundle, which is a zip file of the documents, the manifest and the binary.
func pack(binary, system, version, out string, documents []string) error {
	entryPoint := "server/" + filepath.Base(binary)
	program, err := os.ReadFile(binary)
	if err != nil {
		return err
	}
	manifestJSON, err := json.MarshalIndent(manifest(entryPoint, system, version), "", "  ")
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, path := range documents {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := addFile(archive, filepath.Base(path), 0o644, text); err != nil {
			return err
		}
	}
	if err := addFile(archive, "manifest.json", 0o644, manifestJSON); err != nil {
		return err
	}
	if err := addFile(archive, entryPoint, 0o755, program); err != nil {
		return err
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return os.WriteFile(out, packed.Bytes(), 0o644)
}

func addFile(archive *zip.Writer, name string, mode fs.FileMode, content []byte) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate}
	header.SetMode(mode)
	file, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return err
}
