// Package approval signs and verifies a person's answer to a checkpoint with an
// SSH key. Start reading at [Sign] and [Verify]. It must never store a key or a
// passphrase, and Verify does no I/O.
//
// What is signed is this text, each line ending in LF:
//
//	lockstep approval 1
//	session: k3f9qa
//	checkpoint: review
//	visit: 1
//	option: approve
//	head: 9f86d081…
//
// In a value, a control character and % are written as % and two upper-case hex
// digits. The signature is in OpenSSH's SSHSIG format, so it can also be made
// and checked without Lockstep:
//
//	ssh-keygen -Y sign -f KEY -n lockstep-approval < statement
//	ssh-keygen -Y verify -f ALLOWED_SIGNERS -I NAME -n lockstep-approval -s SIGNATURE < statement
//
// This package is not part of the promised API.
package approval

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Namespace keeps a signature made for another purpose, such as a git commit,
// from counting as an approval.
const Namespace = "lockstep-approval"

var (
	// ErrBadSignature is wrapped by the error for a signature that is malformed,
	// too weak, or not over the statement.
	ErrBadSignature = errors.New("the signature is not valid")
	// ErrNotApprover is wrapped by the error for a valid signature by a key that
	// is not listed.
	ErrNotApprover = errors.New("the key is not an approver's")
)

// Statement is one answer to one visit of one checkpoint.
type Statement struct {
	Session    string
	Checkpoint string
	Visit      int
	Option     string
	Head       string // the hash chain's head when the checkpoint was presented
}

// Waiver returns the statement that waives findings. Their ids take the place of the option, and head
// is the hash of the row that reported them.
func Waiver(session string, findingIDs []string, head string) Statement {
	return Statement{Session: session, Checkpoint: "lockstep waive", Option: strings.Join(findingIDs, ","), Head: head}
}

// Acceptance returns the statement that accepts the edits in a session's workspace. The time at which it was made takes
// the place of the head.
func Acceptance(session, time string) Statement {
	return Statement{Session: session, Checkpoint: "lockstep accept", Head: time}
}

// Waived lists the ids in a [Waiver].
func (s Statement) Waived() []string { return strings.Split(s.Option, ",") }

// Bytes returns the text that is signed.
func (s Statement) Bytes() []byte {
	text := []byte("lockstep approval 1\n")
	for _, line := range []string{
		"session: " + s.Session, "checkpoint: " + s.Checkpoint, "visit: " + strconv.Itoa(s.Visit), "option: " + s.Option, "head: " + s.Head,
	} {
		for _, c := range []byte(line) {
			if c < ' ' || c == 0x7f || c == '%' {
				text = fmt.Appendf(text, "%%%02X", c)
			} else {
				text = append(text, c)
			}
		}
		text = append(text, '\n')
	}
	return text
}

// Verify returns the name of the approver who signed the statement. The approvers map names to public
// keys in the format of a .pub file. Pass a single entry to require that person.
func Verify(s Statement, signature string, approvers map[string]string) (name string, err error) {
	key, err := verify(s.Bytes(), signature)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrBadSignature, err)
	}
	names := slices.Sorted(maps.Keys(approvers))
	for _, name := range names {
		listed, _, _, _, err := ssh.ParseAuthorizedKey([]byte(approvers[name]))
		if err == nil && bytes.Equal(listed.Marshal(), key.Marshal()) {
			return name, nil
		}
	}
	advice := "add the public key"
	if len(names) > 0 {
		advice = fmt.Sprintf("sign with the key of %s, or add this public key", strings.Join(names, " or "))
	}
	return "", fmt.Errorf("%w (%s): %s under \"approvers\" in .lockstep/config.yaml and run \"lockstep trust\"",
		ErrNotApprover, ssh.FingerprintSHA256(key), advice)
}
