package tools

import (
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Several tools share these properties.
var (
	sessionIndex = text("session_index", "")
	workspace    = text("workspace", "Absolute path of the project's folder, if not the default.")
	cursor       = text("cursor", "A reply's next_cursor.")
)

// allTools returns every tool. The package comment says how to add one.
func allTools() []tool {
	return []tool{discover(), startSession(), getWorkflow(), getActivity(), nextActivity(),
		presentCheckpoint(), respondCheckpoint(), yieldCheckpoint(), getTechnique(), getResource(), getTrace(), sendEvent(), endSession()}
}

func discover() tool {
	return tool{name: "discover", effect: readOnly,
		description: "Start here. Lists the workflows with their inputs, and this workspace's open sessions.",
		properties:  properties{text("query", "An id or a few words, to search many workflows."), workspace},
		decode: func(a *arguments) action {
			folder := a.text("workspace")
			query := a.text("query")
			return withRoots(func(c *call) session.Reply { return c.service.Discover(c.ctx, c.req, folder, query) })
		}}
}

func startSession() tool {
	return tool{name: "start_session", effect: additive,
		description: "Starts a workflow, and returns its first activity.",
		properties: properties{
			text("workflow_id", "").required(),
			object("variables", "The workflow's inputs, by name."),
			text("goal", "What the person asked for, in a sentence."),
			workspace,
			text("parent_session", "The session that this one is part of."),
		},
		decode: func(a *arguments) action {
			starting := session.Starting{WorkflowID: a.id("workflow_id"), Variables: a.variables("variables"), Goal: a.text("goal"),
				Workspace: a.text("workspace"), Parent: a.id("parent_session")}
			return withRoots(func(c *call) session.Reply { return c.service.StartSession(c.ctx, c.req, starting) })
		}}
}

func getWorkflow() tool {
	return tool{name: "get_workflow", effect: readOnly,
		description: "A workflow's rules, inputs and activity names, by session or by id.",
		properties:  properties{sessionIndex, text("workflow_id", "")},
		decode: func(a *arguments) action {
			id := a.id("workflow_id")
			folder := a.text("workspace")
			get := func(c *call) session.Reply { return c.service.GetWorkflow(c.ctx, c.req, id, folder) }
			if a.id(sessionIndex.name) != "" {
				return get
			}
			return withRoots(get)
		}}
}

func getActivity() tool {
	return tool{name: "get_activity", effect: readOnly,
		description: "Where a session stands, in full, with its goal, rules and a recap. Use it to resume, or when unsure.",
		properties:  properties{sessionIndex.required(), flag("wait", "Wait up to 25 s for checking or waiting to end."), cursor},
		decode: func(a *arguments) action {
			wait := a.flag("wait")
			from := a.id("cursor")
			return func(c *call) session.Reply { return c.service.GetActivity(c.ctx, c.req, wait, from) }
		}}
}

func nextActivity() tool {
	return tool{name: "next_activity", effect: idempotent,
		description: "Ends the activity that you have done, and returns the next. The server runs its checks and picks the route. " +
			"With activity_id and no handle, starts an item from available.",
		properties: properties{
			sessionIndex.required(),
			text("activity_handle", "Of the activity that you have done."),
			object("outputs", "Its declared outputs, by name."),
			listOf("step_manifest", "What came of each of its steps, in order.", text("step_id", "").required(), text("output", "").required()),
			object("error", "In place of outputs, if you cannot do it and it lists errors.", text("code", "").required(), text("message", "")),
			listOf("reasons", "After FINDINGS_OPEN: why each finding that you did not fix should stand.", text("finding_id", "").required(), text("reason", "").required()),
			text("activity_id", "With a handle: optional, the activity that you expect NEXT."),
			text("transition_condition", "Optional: the condition, from get_activity, that you expect to hold."),
			listOf("activity_manifest", "Optional: the activities done so far.",
				text("activity_id", "").required(), text("outcome", "").required(), text("transition_condition", "")),
			text("workflow_id", ""),
		},
		decode: func(a *arguments) action {
			report := session.Report{Handle: a.trimmed("activity_handle"), Outputs: a.variables("outputs"),
				ActivityID: a.trimmed("activity_id"), Condition: a.text("transition_condition"), WorkflowID: a.id("workflow_id")}
			for reason := range a.each("reasons") {
				report.Reasons = append(report.Reasons, verdict.Reason{FindingID: reason.text("finding_id"), Reason: reason.text("reason")})
			}
			for step := range a.each("step_manifest") {
				report.Steps = append(report.Steps, enforcement.StepReport{StepID: step.id("step_id"), Output: step.anyText("output")})
			}
			for done := range a.each("activity_manifest") {
				report.Activities = append(report.Activities, enforcement.ActivityReport{
					ActivityID: done.id("activity_id"), Outcome: done.anyText("outcome"), Condition: done.text("transition_condition")})
			}
			// Some models fill in every argument, with blanks for those that they do not need.
			failure := a.object("error")
			if reported := (engine.Failure{Code: failure.id("code"), Message: failure.text("message")}); reported != (engine.Failure{}) {
				report.Error = &reported
			}
			return withRootsToCheck(func(c *call) session.Reply { return c.service.NextActivity(c.ctx, c.req, report) })
		}}
}

func presentCheckpoint() tool {
	return tool{name: "present_checkpoint", effect: idempotent,
		description: "Puts a checkpoint to the person: in the client's own dialog, or else by giving you the question and a checkpoint_handle.",
		properties:  properties{sessionIndex.required(), text("checkpoint_id", "One from pending; by default the active one.")},
		decode: func(a *arguments) action {
			id := a.id("checkpoint_id")
			return func(c *call) session.Reply { return c.present(id) }
		}}
}

func respondCheckpoint() tool {
	return tool{name: "respond_checkpoint", effect: idempotent,
		description: "Relays the person's answer to a presented checkpoint. Never choose for them.",
		properties: properties{
			sessionIndex.required(),
			text("checkpoint_handle", "").required(),
			text("option_id", "The option that the person chose."),
			flag("auto_advance", "Take the default, once the checkpoint's timer has run out."),
			text("comment", "What else they said."),
		},
		decode: func(a *arguments) action {
			response := session.Response{Handle: a.trimmed("checkpoint_handle"), Option: a.id("option_id"),
				AutoAdvance: a.flag("auto_advance"), Comment: a.text("comment")}
			return func(c *call) session.Reply { return c.service.RespondCheckpoint(c.ctx, c.req, response) }
		}}
}

func yieldCheckpoint() tool {
	return tool{name: "yield_checkpoint", effect: additive,
		description: "Asks the person a question of your own, as a checkpoint. The same activity goes on after it.",
		properties: properties{sessionIndex.required(), text("message", "").required(),
			listOf("options", "", text("id", "").required(), text("label", "").required()),
			texts("paths", "In place of options: files outside the edit scope that you need to edit, or that someone else has.")},
		decode: func(a *arguments) action {
			message := a.text("message")
			paths := a.texts("paths")
			var options []engine.Option
			for option := range a.each("options") {
				options = append(options, engine.Option{ID: option.id("id"), Label: option.text("label")})
			}
			return func(c *call) session.Reply { return c.service.YieldCheckpoint(c.ctx, c.req, message, options, paths) }
		}}
}

func getTechnique() tool {
	return tool{name: "get_technique", effect: readOnly,
		description: "How to do a step: a technique's text, by its id or the step's.",
		properties:  properties{sessionIndex.required(), text("technique_id", ""), text("step_id", "")},
		decode: func(a *arguments) action {
			id := a.id("technique_id")
			step := a.id("step_id")
			return func(c *call) session.Reply { return c.service.GetTechnique(c.ctx, c.req, id, step) }
		}}
}

func getResource() tool {
	return tool{name: "get_resource", effect: readOnly,
		description: "A reference text that an activity lists under resources.",
		properties:  properties{sessionIndex.required(), text("resource_id", "").required()},
		decode: func(a *arguments) action {
			id := a.id("resource_id")
			return func(c *call) session.Reply { return c.service.GetResource(c.ctx, c.req, id) }
		}}
}

func getTrace() tool {
	return tool{name: "get_trace", effect: readOnly,
		description: "For auditors: every call of a session with its refusals and warnings, by session or from trace tokens.",
		properties:  properties{sessionIndex, texts("trace_tokens", ""), flag("include_tokens", ""), cursor},
		decode: func(a *arguments) action {
			query := session.TraceQuery{Tokens: a.texts("trace_tokens"), IncludeTokens: a.flag("include_tokens"), Cursor: a.id("cursor")}
			return func(c *call) session.Reply { return c.service.GetTrace(c.ctx, c.req, query) }
		}}
}

func sendEvent() tool {
	return tool{name: "send_event", effect: additive,
		description: "Says that an event under awaiting has happened.",
		properties:  properties{sessionIndex.required(), text("name", "").required(), object("variables", "")},
		decode: func(a *arguments) action {
			name := a.trimmed("name")
			variables := a.variables("variables")
			return func(c *call) session.Reply { return c.service.DeliverEvent(c.ctx, c.req, name, variables) }
		}}
}

// endSession is not marked destructive: it deletes nothing, and headless Codex refuses to call a tool that is.
func endSession() tool {
	return tool{name: "end_session", effect: additive,
		description: "Abandons a wrong or hopeless workflow, on the record. A completed one needs no call.",
		properties:  properties{sessionIndex.required(), text("reason", "").required()},
		decode: func(a *arguments) action {
			reason := a.text("reason")
			return func(c *call) session.Reply { return c.service.EndSession(c.ctx, c.req, reason) }
		}}
}
