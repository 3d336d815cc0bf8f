package mockmodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// gemini is generateContent of the Gemini API, with a model that requires its thought signatures.
type gemini struct{}

type geminiFunction struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Args     object `json:"args"`
	Response object `json:"response"`
}

type geminiContent struct {
	Role  string `json:"role"`
	Parts []struct {
		Text             string          `json:"text"`
		Thought          bool            `json:"thought"`
		ThoughtSignature string          `json:"thoughtSignature"`
		FunctionCall     *geminiFunction `json:"functionCall"`
		FunctionResponse *geminiFunction `json:"functionResponse"`
	} `json:"parts"`
}

type geminiRequest struct {
	Contents          []geminiContent `json:"contents"`
	SystemInstruction geminiContent   `json:"systemInstruction"`
	GenerationConfig  struct {
		MaxOutputTokens int `json:"maxOutputTokens"`
	} `json:"generationConfig"`
	Tools []struct {
		FunctionDeclarations []struct {
			Name                 string `json:"name"`
			Description          string `json:"description"`
			ParametersJSONSchema object `json:"parametersJsonSchema"`
		} `json:"functionDeclarations"`
	} `json:"tools"`
}

var geminiPath = regexp.MustCompile(`^/v1beta/models/([^/:]+):(generateContent|streamGenerateContent)$`)

func (gemini) authorized(r *http.Request) bool { return r.Header.Get("X-Goog-Api-Key") == Key }

func (gemini) read(r *http.Request, body []byte) (request Request, err error) {
	var wire geminiRequest
	model := geminiPath.FindStringSubmatch(r.URL.Path)
	err = decodeStrict(body, &wire)
	switch {
	case model == nil:
		return request, errors.New("unknown path")
	case err != nil:
		return request, err
	case len(wire.Contents) == 0 || wire.Contents[len(wire.Contents)-1].Role != "user":
		return request, errors.New("contents must end with a user turn")
	}
	request.Model = model[1]
	request.Stream = model[2] == "streamGenerateContent"
	request.MaxTokens = wire.GenerationConfig.MaxOutputTokens
	for _, part := range wire.SystemInstruction.Parts {
		request.System += part.Text
	}
	for _, tool := range wire.Tools {
		if len(tool.FunctionDeclarations) == 0 {
			return request, errors.New("a tool must have one initialized field")
		}
		for _, function := range tool.FunctionDeclarations {
			if err := request.addTool(function.Name, function.ParametersJSONSchema); err != nil {
				return request, err
			}
			if strings.ContainsAny(function.Name[:1], "0123456789-") {
				return request, errors.New("a function's name must start with a letter or an underscore")
			}
		}
	}
	var unanswered []*geminiFunction
	for i, content := range wire.Contents {
		unanswered, err = readGeminiContent(&request, content, unanswered)
		if err != nil {
			return request, fmt.Errorf("contents[%d]: %w", i, err)
		}
		if i == 0 {
			request.Input = strings.Join(request.LatestInputs, "")
			request.LatestInputs = nil
		}
	}
	return request, nil
}

// readGeminiContent records one turn, which must answer the unanswered calls, and returns the calls that it makes.
func readGeminiContent(request *Request, content geminiContent, unanswered []*geminiFunction) (calls []*geminiFunction, err error) {
	fromModel := content.Role == "model"
	if len(content.Parts) == 0 || !fromModel && content.Role != "user" {
		return nil, errors.New("a content needs parts, and the role user or model")
	}
	for _, part := range content.Parts {
		switch response := part.FunctionResponse; {
		case part.FunctionCall != nil && fromModel:
			// Of parallel calls only the first is signed.
			if want := sign(request.ModelTurns); len(calls) == 0 && part.ThoughtSignature != want {
				return nil, errors.New("the function call is missing its thought_signature")
			}
			calls = append(calls, part.FunctionCall)
		case response != nil && !fromModel:
			if len(unanswered) == 0 || response.Name != unanswered[0].Name || response.ID != unanswered[0].ID || response.Response == nil {
				return nil, errors.New("the function response matches no call")
			}
			output, _ := response.Response["output"].(string)
			failure, _ := response.Response["error"].(string)
			request.LatestInputs = append(request.LatestInputs, output+failure)
			unanswered = unanswered[1:]
		case part.Text == "":
			return nil, errors.New("a part must have one initialized field")
		case !fromModel:
			request.LatestInputs = append(request.LatestInputs, part.Text)
		}
	}
	if len(unanswered) > 0 {
		return nil, errors.New("the number of function response parts must equal that of the function call parts")
	}
	if fromModel {
		request.ModelTurns++
		request.LatestInputs = nil
	}
	return calls, nil
}

func (gemini) reply(request Request, reply Reply) any {
	response := object{"responseId": fmt.Sprint("response-", request.ModelTurns), "modelVersion": request.Model,
		"usageMetadata": object{"promptTokenCount": reply.InputTokens, "candidatesTokenCount": reply.OutputTokens - 1, "thoughtsTokenCount": 1}}
	parts := []object{{"text": "Let me see.", "thought": true}, {"text": reply.Text}}
	signed := len(parts) - 1
	for i, call := range reply.Calls {
		signed = len(parts) - i
		parts = append(parts, object{"functionCall": object{"id": fmt.Sprintf("fc%d%d", request.ModelTurns, i), "name": call.Name, "args": json.RawMessage(call.Arguments)}})
	}
	parts[signed]["thoughtSignature"] = sign(request.ModelTurns)
	candidate := object{"index": 0, "content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}
	switch {
	case reply.Stop == Filtered:
		response["promptFeedback"] = object{"blockReason": "PROHIBITED_CONTENT"}
		return response
	case reply.Stop == Refusal:
		candidate = object{"index": 0, "finishReason": "SAFETY", "finishMessage": reply.Text}
	case reply.Stop == CutOff:
		candidate["content"] = object{"role": "model", "parts": parts[:2]}
		candidate["finishReason"] = "MAX_TOKENS"
	case slices.ContainsFunc(reply.Calls, func(call Call) bool { return !isObject(call.Arguments) }):
		candidate = object{"index": 0, "content": object{}, "finishReason": "MALFORMED_FUNCTION_CALL"}
	}
	response["candidates"] = []any{candidate}
	return response
}

// events sends each part in a response of its own. Only the last has the finish reason.
func (gemini) events(_ Request, response object) (events []event) {
	for _, candidate := range asObjects(response["candidates"]) {
		parts := asObjects(asObject(candidate["content"])["parts"])
		for i, part := range parts {
			chunk := with(candidate, object{"content": object{"role": "model", "parts": []any{part}}})
			if i < len(parts)-1 {
				delete(chunk, "finishReason")
			}
			events = append(events, dataEvent(with(response, object{"candidates": []any{chunk}})))
		}
	}
	if len(events) == 0 {
		return []event{dataEvent(response)}
	}
	return events
}

func (gemini) errorEvent(body object) event { return dataEvent(body) }

func (gemini) failure(reply *Reply, _ http.Header) any {
	details := []any{}
	if reply.TooLong {
		reply.Text = "The input token count (1048577) exceeds the maximum number of tokens allowed (1048576)."
	}
	if reply.Status == http.StatusUnauthorized {
		reply.Status = http.StatusBadRequest // Gemini answers a wrong key with 400
		details = append(details, object{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"})
	}
	if reply.RetryAfter != "" {
		details = append(details, object{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": reply.RetryAfter + "s"})
	}
	if reply.QuotaExhausted {
		details = append(details, object{"@type": "type.googleapis.com/google.rpc.QuotaFailure",
			"violations": []any{object{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}}})
	}
	status := map[int]string{400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED", 500: "INTERNAL", 503: "UNAVAILABLE"}[reply.Status]
	return object{"error": object{"code": reply.Status, "message": reply.Text, "status": status, "details": details}}
}
