// Package workspace loads the config of the folder that an agent works in, and
// only if a person has trusted it. Start reading at [Load]; [Inspect] and [Trust]
// are how a person grants that trust.
//
// The packages below it gather evidence from that folder:
//
//	config    parses the config's text (no I/O)
//	trust     stores what a person trusted in each workspace
//	checkout  finds a folder's project and git worktree
//	scope     decides which paths an activity may edit (no I/O)
//	git       runs read-only git commands
//	gitrules  parses git's ignore and attribute files (no I/O)
//	tree      hashes the folder, and lists what changed between two hashes
//	manifest  describes a tree so that a record can name the paths that differ from it (no I/O)
//	process   runs one of the config's commands
//	runner    runs a test command, and collects the result of each test
//	changes   stores file contents, and compares the base with the current tree
//	scratch   builds copies of the project in which mixed trees can run
//	examine   makes the runs that prove a change
//
// They must never write to the workspace or its repository, or run a program that
// is named neither by a trusted config nor by git's configuration as it was when
// the session began. Paths are relative to the workspace's root, with slashes.
//
// This package is not part of the promised API.
package workspace
