//go:build unix

package main

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh"
	sshagent "golang.org/x/crypto/ssh/agent"
)

// withApprovers trusts a config with these commands, and with lead and peer as approvers. keyOf returns their
// keys.
func (r repository) withApprovers(commands ...string) repository {
	_, lead := r.sshKey("lead", "")
	_, peer := r.sshKey("peer", "")
	return r.trustCommands(append(commands, countedCommand("build", "true"), "approvers:\n", lead, peer)...)
}

func (r repository) keyOf(name string) string { return filepath.Join(r.outside, name) }

func TestApproveAtATerminalIsElicited(t *testing.T) {
	t.Parallel()
	r := newFolderWithoutGit(t)
	a := r.begin(shipCheckpoint("assurance: elicited"), finalActivity)
	a.refused("ASSURANCE_REQUIRED", "respond_checkpoint", a.present("ship"))
	r.wantExit(1, r.runWithInput("y\n", "approve", "latest", "ship"), "--key")
	r.wantExit(1, r.atTerminal("", "", "approve", "latest", "sink"), "INVALID_OPTION", "hold")
	r.wantExit(0, r.atTerminal("", "", "approve", "latest", "hold", "--comment", "Not yet."), "Ship it?", "Hold it")
	r.wantExit(1, r.atTerminal("", "", "approve", "latest", "ship"), "NO_CHECKPOINT", "lockstep status")
	wantText(t, a.ok("get_activity", args{"wait": true}).Content[0].Text, "Not yet.")
	a.at("active tell").complete(nil).wantCompleteTrace()
	r.wantAnswer(a, "hold", "elicited")
}

func TestOnlyTheNamedApproversKeyAnswers(t *testing.T) {
	t.Parallel()
	r := newFolderWithoutGit(t).withApprovers()
	stranger, line := r.sshKey("stranger", "")
	a := r.begin(shipCheckpoint("assurance: identified, approver: lead"))
	r.wantExit(1, r.atTerminal("", "", "approve", "latest", "ship"), "signed by lead")
	r.wantExit(1, r.runWithInput("", "approve", "latest", "ship", "--key", stranger), "may not answer", "lead")
	r.wantExit(1, r.runWithInput("", "approve", "latest", "ship", "--key", r.keyOf("peer")), "may not answer")
	r.wantExit(2, r.runWithInput("", "approve", "latest", "ship", "--key", r.keyOf("absent")), "cannot sign")

	trusted := r.read(configFile)
	r.write(configFile, trusted+line)
	r.wantExit(1, r.runWithInput("", "approve", "latest", "ship", "--key", stranger), "UNTRUSTED")
	r.write(configFile, trusted)
	r.run("approve", "latest", "ship", "--key", r.keyOf("lead"))
	r.wantAnswer(a, "ship", "identified", "lead")
}

func TestALockedKeySignsThroughItsPassphraseOrSSHAgent(t *testing.T) {
	t.Parallel()
	r := newFolderWithoutGit(t).withApprovers()
	key, _ := r.sshKey("peer", "open sesame")
	a := r.begin(shipCheckpoint("assurance: identified"))
	r.wantExit(2, r.runWithInput("", "approve", "latest", "ship", "--key", key), "ssh-agent")
	r.wantExit(2, r.atTerminal("Passphrase:", "open barley", "approve", "latest", "ship", "--key", key), "wrong")
	r.wantExit(0, r.atTerminal("Passphrase:", "open sesame", "approve", "latest", "ship", "--key", key))
	r.wantAnswer(a, "ship", "identified", "peer")

	folder := must(os.MkdirTemp("", "agent")) // a socket's path must be short
	defer os.RemoveAll(folder)
	socket := must(net.Listen("unix", filepath.Join(folder, "s")))
	keyring := sshagent.NewKeyring()
	defer socket.Close()
	go func() {
		for connection, err := socket.Accept(); err == nil; connection, err = socket.Accept() {
			_ = sshagent.ServeAgent(keyring, connection)
			_ = connection.Close()
		}
	}()
	r.env = append(r.env, "SSH_AUTH_SOCK="+socket.Addr().String())
	r.check(keyring.Add(sshagent.AddedKey{PrivateKey: must(ssh.ParseRawPrivateKeyWithPassphrase([]byte(r.read(key)), []byte("open sesame")))}))
	for _, file := range []string{key, key + ".pub"} {
		a.start("work", nil)
		r.wantExit(2, r.runWithInput("", "approve", a.view.Session, "hold", "--key", r.keyOf("lead.pub")), "ssh-add")
		r.run("approve", a.view.Session, "hold", "--key", file)
		r.wantAnswer(a, "hold", "identified", "peer")
	}
}

func TestAnApproversTokenAnswersUnderItsName(t *testing.T) {
	t.Parallel()
	r := newFolderWithoutGit(t)
	r.workflow(shipCheckpoint("assurance: identified, approver: lead"), finalActivity)
	url := r.listen()
	holder := func(role, name string) *agent {
		return r.connectMCPGo(bearerTransport(url, r.shell("lockstep token create --role "+role+" --name "+name)), revisions[0])
	}
	a := holder("agent", "lead").start("work", nil)
	for _, other := range []*agent{a, holder("admin", "lead").resume(a), holder("approver", "peer").resume(a)} {
		other.refused("ASSURANCE_REQUIRED", "respond_checkpoint", other.present("ship"))
	}
	lead := holder("approver", "lead").resume(a).answer("ship")
	r.wantAnswer(a, "ship", "identified", "lead")
	a.resume(lead).ok("get_activity", nil) // the answer's trace token went to the approver
	lead.refused("FORBIDDEN", "next_activity", a.report(nil))
	a.complete(nil).wantCompleteTrace()
}
