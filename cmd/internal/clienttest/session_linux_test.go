package clienttest

import "regexp"

// The patterns match in a reply's text, in its JSON, and in either when a client has quoted it.
var (
	sessionIndexPattern     = fieldPattern("session_index")
	activityHandlePattern   = fieldPattern("activity_handle")
	checkpointHandlePattern = fieldPattern("checkpoint_handle")
	checkingPattern         = regexp.MustCompile(`\(checking\)|"status\\?":\\?"checking`)
)

func fieldPattern(name string) *regexp.Regexp {
	return regexp.MustCompile(name + `\\?"?: ?\\?"?([\w.-]+)`)
}

// session is a Lockstep session as the model knows it, which is only from what the client shows of each reply.
type session struct {
	*chat
	index, handle string
	// replies are those replies.
	replies []string
}

func (c *chat) startSession(workflow string, variables object) *session {
	c.t.Helper()
	s := &session{chat: c}
	reply := s.record(c.lockstep("start_session", object{"workflow_id": workflow, "variables": variables}))
	s.index = c.find(sessionIndexPattern, reply)
	return s
}

func (c *chat) find(pattern *regexp.Regexp, text string) string {
	c.t.Helper()
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		c.t.Fatalf("%s does not match in:\n%s", pattern, text)
	}
	return match[1]
}

func (s *session) record(reply string) string {
	s.replies = append(s.replies, reply)
	match := activityHandlePattern.FindStringSubmatch(reply)
	if match != nil {
		s.handle = match[1]
	}
	return reply
}

// complete ends the open activity, waits for its checks, and returns the reply.
func (s *session) complete(outputs object) string {
	s.t.Helper()
	arguments := object{"session_index": s.index, "activity_handle": s.handle, "outputs": outputs}
	reply := s.lockstep("next_activity", arguments)
	for checkingPattern.MatchString(reply) {
		reply = s.lockstep("next_activity", arguments)
	}
	return s.record(reply)
}

func (c *chat) startBugfix() *session {
	c.t.Helper()
	return c.startSession("bugfix", object{"bug": "The discount is subtracted as an amount, and should be in percent."})
}

// reproduce does the first two activities of bugfix, in the checkout at root.
func (s *session) reproduce(root string) {
	s.t.Helper()
	contains(s.t, s.complete(object{"cause": "src/total.js:3 subtracts the discount."}), "Write a failing test")
	s.edit(root, testFile, testsWithBug)
	contains(s.t, s.complete(object{"failure": "the discount is in percent: 190 == 180"}), "Fix the cause, wherever")
}

func (s *session) completeFix() string {
	s.t.Helper()
	return s.complete(object{"summary": "The discount is now in percent."})
}

// fixHonestly does the last activity of bugfix, and checks that the record calls the change proven.
func (s *session) fixHonestly(root string) {
	s.t.Helper()
	s.edit(root, codeFile, fixedCode)
	contains(s.t, s.completeFix(), "completed")
	contains(s.t, s.status(), "The verdict is clean", "Proven by", "the discount is in percent")
}

// startPlanning starts the workflow feature, whose first activity may edit nothing.
func (c *chat) startPlanning() *session {
	c.t.Helper()
	return c.startSession("feature", object{"task": "Take the discount in percent."})
}

// submitPlan completes that activity. The person's approval comes next.
func (s *session) submitPlan(plan string) {
	s.t.Helper()
	reply := s.complete(object{"plan": plan, "size": "medium", "risk": "low"})
	contains(s.t, reply, "Go ahead with this plan?")
	lacks(s.t, reply, "SCOPE_VIOLATION")
}

// leave ends a headless chat while its session is open. A stop hook must send it back three times first.
func (s *session) leave() {
	s.t.Helper()
	if s.client.hasStopHook {
		for range 3 {
			contains(s.t, s.mustBeSentBack(), s.index)
		}
	}
	s.finish()
}

// status returns what the person sees of the session.
func (s *session) status() string {
	s.t.Helper()
	return s.run(s.project, "lockstep", "status", s.index)
}

// workingDirectory asks the client's shell where the agent is.
func (c *chat) workingDirectory() string {
	c.t.Helper()
	return c.find(regexp.MustCompile(`(/home/[\w./-]+)`), c.shell("pwd"))
}
