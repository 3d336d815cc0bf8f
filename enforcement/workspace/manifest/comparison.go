package manifest

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
)

// Recorded is what a record says of a tree.
type Recorded struct {
	// Tree is the tree's hash, and Commit the commit that was checked out then.
	Tree, Commit string
	Manifest     Manifest
}

// Comparison is how a tree under review relates to a recorded one with another hash.
type Comparison struct {
	// SameFiles reports that the trees have the same hash once a submodule's commit is replaced by its
	// files, and the links that "git add" makes to other worktrees are left out.
	SameFiles bool
	Difference
	// FromCommit is set if the record has no manifest, so that Difference is from this commit instead.
	FromCommit string
	// Unavailable lists the submodules whose files would have to be compared, but are not checked out.
	Unavailable []string
}

// String names the paths that differ. It returns "" if none is known.
func (c Comparison) String() string {
	var sentences []string
	if c.FromCommit != "" {
		sentences = append(sentences, fmt.Sprintf("The record does not list its files, so these paths differ from the commit %.12s, on which the session worked.", c.FromCommit))
	}
	if len(c.Missing) > 0 {
		sentences = append(sentences, "Missing here: "+suggest.Paths(c.Missing)+".")
	}
	if len(c.Edited) > 0 {
		sentences = append(sentences, "New or different here: "+suggest.Paths(c.Edited)+".")
	}
	if c.Partial {
		sentences = append(sentences, "More paths differ.")
	}
	if len(c.Unavailable) > 0 {
		sentences = append(sentences, "The checks saw uncommitted edits in "+suggest.Paths(c.Unavailable)+
			". If they have been committed since, run `git submodule update --init --recursive` here, so that the files can be compared.")
	}
	return strings.Join(sentences, " ")
}
