//go:build unix

package main

import (
	"net/http"
	"os/exec"
	"strings"

	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/trace"
)

// operation is an operator's command that began during a fault.
type operation struct {
	d         *deployment
	arguments []string
	command   *exec.Cmd
}

func (d *deployment) startOperation(arguments ...string) operation {
	command := d.nodes[0].command(d.operator(arguments...)...)
	d.check(command.Start())
	return operation{d: d, arguments: arguments, command: command}
}

// finish waits for the command. If the fault made it fail, it runs it again, as an operator would.
func (o operation) finish() {
	if o.command.Wait() == nil {
		return
	}
	testassert.Eventually(o.d, strings.Join(o.arguments, " ")+" to succeed", func() bool {
		return o.d.startOperation(o.arguments...).command.Wait() == nil
	})
}

// signedExport holds an export of one session from each server, all made after the same rotation.
type signedExport []*trace.Export

func (tc *testClient) exportEverywhere(index string) (exports signedExport) {
	for _, n := range tc.d.nodes {
		var response httpResponse
		testassert.Eventually(tc, "an export from "+n.address, func() bool {
			response, _ = n.send(http.MethodGet, "/api/v1/sessions/"+index+"/export", tc.d.tokens["admin"], nil)
			return response.status == http.StatusOK
		})
		export, err := trace.ParseExport(response.body)
		tc.check(err)
		exports = append(exports, export)
	}
	return exports
}

// checkRotations checks that no server signed with a key after it was replaced, that no acknowledged rotation was
// lost, and that each export verifies until its key is retired.
func (tc *testClient) checkRotations(signed []signedExport) {
	keys, err := trace.ParsePublicKeys([]byte(tc.d.operate("key")))
	tc.check(err)
	usedAfter := map[string]int{}
	for rotations, exports := range signed {
		for _, export := range exports {
			id := export.Signature.KeyID
			if earlier, isUsed := usedAfter[id]; isUsed && earlier != rotations {
				tc.Errorf("the key %s signed after %d rotations, and again after %d", id, earlier, rotations)
			}
			usedAfter[id] = rotations
			if !export.SignedBy(keys) {
				tc.Errorf("an export that %s signed after %d rotations no longer verifies", id, rotations)
			}
		}
	}
	first := signed[0][0]
	tc.d.operate("key", "retire", first.Signature.KeyID)
	keys, err = trace.ParsePublicKeys([]byte(tc.d.operate("key")))
	tc.check(err)
	if first.SignedBy(keys) || !signed[1][0].SignedBy(keys) || strings.Contains(tc.d.operate("key", "list"), first.Signature.KeyID) {
		tc.Error("retiring the first key does not stop exactly its exports from verifying")
	}
	tc.Logf("%d keys signed exports", len(usedAfter))
}
