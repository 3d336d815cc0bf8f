package enforcement

import "slices"

// Code identifies a kind of refusal or warning. Layer is 0 for the evidence rules and for general
// errors.
type Code struct {
	Name    string
	Layer   int
	Warning bool
}

// The codes of refusals.
var (
	SealMismatch = refusal("SEAL_MISMATCH", 1)
	BadHandle    = refusal("BAD_HANDLE", 1)
	HandleUsed   = refusal("HANDLE_USED", 1)
	BadToken     = refusal("BAD_TOKEN", 1)

	CheckpointActive  = refusal("CHECKPOINT_ACTIVE", 2)
	NoCheckpoint      = refusal("NO_CHECKPOINT", 2)
	TooSoon           = refusal("TOO_SOON", 2)
	InvalidOption     = refusal("INVALID_OPTION", 2)
	AssuranceRequired = refusal("ASSURANCE_REQUIRED", 2)

	OutputInvalid     = refusal("OUTPUT_INVALID", 0)
	VariableProtected = refusal("VARIABLE_PROTECTED", 0)
	CheckFailed       = refusal("CHECK_FAILED", 0)
	FindingsOpen      = refusal("FINDINGS_OPEN", 0)
	ScopeViolation    = refusal("SCOPE_VIOLATION", 0)
	CommitDiffers     = refusal("COMMIT_DIFFERS", 0)
	WrongWorkspace    = refusal("WRONG_WORKSPACE", 0)
	Untrusted         = refusal("UNTRUSTED", 0)

	NotFound            = refusal("NOT_FOUND", 0)
	NotAvailable        = refusal("NOT_AVAILABLE", 0)
	ActivityInterrupted = refusal("ACTIVITY_INTERRUPTED", 0)
	InvalidArgument     = refusal("INVALID_ARGUMENT", 0)
	LimitExceeded       = refusal("LIMIT_EXCEEDED", 0)
	SessionEnded        = refusal("SESSION_ENDED", 0)
	Forbidden           = refusal("FORBIDDEN", 0)
	StorageFailed       = refusal("STORAGE_FAILED", 0)
	Unavailable         = refusal("UNAVAILABLE", 0)
)

// The codes of warnings.
var (
	WorkflowMismatch    = warning("WORKFLOW_MISMATCH", 3)
	InvalidTransition   = warning("INVALID_TRANSITION", 3)
	TechniqueUndeclared = warning("TECHNIQUE_UNDECLARED", 3)
	VersionDrift        = warning("VERSION_DRIFT", 3)

	ConditionMismatch = warning("CONDITION_MISMATCH", 4)
	ConditionFalse    = warning("CONDITION_FALSE", 4)

	StepMissing         = warning("STEP_MISSING", 5)
	StepOrder           = warning("STEP_ORDER", 5)
	StepEmpty           = warning("STEP_EMPTY", 5)
	StepUnknown         = warning("STEP_UNKNOWN", 5)
	TechniqueNotFetched = warning("TECHNIQUE_NOT_FETCHED", 5)

	ActivityUnknown       = warning("ACTIVITY_UNKNOWN", 6)
	ActivityNotRun        = warning("ACTIVITY_NOT_RUN", 6)
	OutcomeEmpty          = warning("OUTCOME_EMPTY", 6)
	PastConditionMismatch = warning(ConditionMismatch.Name, 6)

	TraceGap     = warning("TRACE_GAP", 7)
	RepeatedCall = warning("REPEATED_CALL", 7)
	NotRecorded  = warning("NOT_RECORDED", 7)

	CheckUnconfigured = warning("CHECK_UNCONFIGURED", 0)
)

// allCodes is filled by the declarations above.
var allCodes []Code

// Codes lists every code.
func Codes() []Code { return slices.Clone(allCodes) }

func refusal(name string, layer int) Code { return declare(Code{Name: name, Layer: layer}) }

func warning(name string, layer int) Code {
	return declare(Code{Name: name, Layer: layer, Warning: true})
}

func declare(code Code) Code {
	allCodes = append(allCodes, code)
	return code
}
