package findings

import "strings"

// These are the parts of messages that tell the agent what to do. [WithoutAdvice] must list each one.
const (
	adviceAddTest     = " Add a test that fails without the change."
	adviceAssert      = " Assert what the code returns or does."
	adviceFlaky       = " Make it reliable."
	adviceMakeRoom    = " (make room for Lockstep's home and for temporary files, and call again)"
	adviceUseOldNames = " Show the bug through what existed before."
	adviceNotRun      = " Look for a skip, a build tag, a feature or a marker. " +
		"If it needs other flags, ask the person to add them in .lockstep/config.yaml, and to run `lockstep trust`."
)

// WithoutAdvice returns a finding's message without what it tells the agent to do, for a session in
// which no more work can be done.
func WithoutAdvice(message string) string {
	for _, advice := range []string{adviceAddTest, adviceAssert, adviceFlaky, adviceMakeRoom, adviceUseOldNames, adviceNotRun} {
		message = strings.ReplaceAll(message, advice, "")
	}
	return message
}
