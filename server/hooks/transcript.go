package hooks

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/filekind"
)

// maxTranscriptTail is how much of a transcript's end is searched for the mode of the last turn.
const maxTranscriptTail = 16 << 20

// transcriptLine has the fields by which Codex and Copilot note the mode of a turn.
type transcriptLine struct {
	Type    string `json:"type"`
	Payload struct {
		Collaboration struct {
			Mode string `json:"mode"`
		} `json:"collaboration_mode"`
	} `json:"payload"`
	Data struct {
		AgentMode string `json:"agentMode"`
		Content   string `json:"content"`
	} `json:"data"`
}

// isPlanningIn reports whether a transcript's last turn is in plan mode. Codex and Copilot say so in no payload.
func isPlanningIn(transcript string) bool {
	lines := slices.Collect(bytes.Lines(readTail(transcript)))
	for _, text := range slices.Backward(lines) {
		if !bytes.Contains(text, []byte(`"turn_context"`)) && !bytes.Contains(text, []byte(`"user.message"`)) {
			continue
		}
		var line transcriptLine
		_ = json.Unmarshal(text, &line) // Keep the fields that have the expected type.
		switch line.Type {
		case "turn_context":
			return line.Payload.Collaboration.Mode == "plan"
		case "user.message":
			return line.Data.AgentMode == "plan" || strings.HasPrefix(line.Data.Content, "[[PLAN]]")
		}
	}
	return false
}

// readTail returns the end of a regular file, or nil.
func readTail(path string) []byte {
	info, err := os.Stat(path)
	if err != nil || !filekind.IsFile(info) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	tail := make([]byte, min(info.Size(), maxTranscriptTail))
	count, _ := file.ReadAt(tail, info.Size()-int64(len(tail)))
	return tail[:count]
}
