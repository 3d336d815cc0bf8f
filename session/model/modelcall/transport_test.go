package modelcall

import "testing"

func TestEachServersMessageForAFullContextIsRecognized(t *testing.T) {
	for words, want := range map[string]bool{
		"prompt is too long: 213462 tokens > 200000 maximum":                                     true,
		"input length and `max_tokens` exceed context limit: 199759 + 8192 > 200000":             true,
		"Input is too long for requested model.":                                                 true,
		`{"code": "context_length_exceeded"}`:                                                    true,
		"Your input exceeds the context window of this model":                                    true,
		"This model's maximum context length is 4097 tokens.":                                    true,
		"The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)": true,
		"the request exceeds the available context size, try increasing it":                      true,
		"The input (516368 tokens) is longer than the model's context length (262144 tokens).":   true,
		"max_tokens: 128000 > 64000, which is the maximum allowed number of output tokens":       false,
		"Invalid 'tools[0].function.description': string too long.":                              false,
	} {
		if got := (&transport{status: 400, errorBody: words}).tooLong(); got != want {
			t.Errorf("%q counts as too long: %t", words, got)
		}
		if (&transport{status: 429, errorBody: words}).tooLong() {
			t.Errorf("%q counts as too long under 429", words)
		}
	}
}
