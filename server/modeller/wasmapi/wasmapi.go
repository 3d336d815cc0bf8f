// Package wasmapi is the interface between the modeller's page and Lockstep's engines: a JSON question in, a JSON answer
// out. It is compiled to WebAssembly, and server/web/src/engine/topics.ts mirrors its types. Values are returned as FEEL
// text, since JavaScript would round their numbers.
//
// Start at [Ask]. The package must never keep state between questions, so that the page can restart it at any time.
//
// This package is not part of the promised API.
package wasmapi

import (
	"encoding/json"
	"fmt"
	"testing/fstest"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

type reply struct {
	Result any    `json:"result"`
	Error  string `json:"error,omitempty"`
}

// Ask answers one question, as {"result": …} or {"error": "…"}.
func Ask(topic string, question []byte) (answer []byte) {
	defer func() {
		if recovered := recover(); recovered != nil {
			answer = errorReply(fmt.Errorf("The engine failed on this model, which is a bug in Lockstep: %v. Please report it.", recovered))
		}
	}()
	result, err := dispatch(topic, question)
	if err != nil {
		return errorReply(err)
	}
	answer, err = json.Marshal(reply{Result: result})
	if err != nil {
		return errorReply(err)
	}
	return answer
}

func errorReply(err error) []byte {
	encoded, _ := json.Marshal(reply{Error: err.Error()}) // A string always encodes.
	return encoded
}

func dispatch(topic string, question []byte) (any, error) {
	switch topic {
	case "open":
		return decodeAndCall(openFile, question)
	case "draw":
		return decodeAndCall(draw, question)
	case "bundle":
		return decodeAndCall(project.bundle, question)
	case "validate":
		return decodeAndCall(validate, question)
	case "simulate":
		return decodeAndCall(simulate, question)
	case "play":
		return decodeAndCall(play, question)
	case "test":
		return decodeAndCall(runScenarios, question)
	case "evaluate":
		return decodeAndCall(evaluate, question)
	case "decide":
		return decodeAndCall(decide, question)
	case "replay":
		return decodeAndCall(replay, question)
	}
	return nil, fmt.Errorf("The engines have no topic %q. Reload the page.", topic)
}

// decodeAndCall decodes a question for a handler, and calls it.
func decodeAndCall[Q, A any](answer func(Q) (A, error), text []byte) (any, error) {
	var question Q
	if err := json.Unmarshal(text, &question); err != nil {
		return nil, err
	}
	return answer(question)
}

// project is the files that are open in the page, and the one that a question is about.
type project struct {
	Files map[string]string `json:"files"`
	Main  string            `json:"main"`
}

// bundle collects the model and the files that it uses, as the server would from a folder of these files.
func (p project) bundle() (workflows.Bundle, error) { return workflows.ReadBundle(p.folder(), p.Main) }

func (p project) folder() fstest.MapFS {
	folder := fstest.MapFS{}
	for name, text := range p.Files {
		folder[name] = &fstest.MapFile{Data: xmldoc.AsFile(text)}
	}
	return folder
}

// nonNil returns a copy of items that encodes as [] rather than null when it is empty.
func nonNil[T any](items []T) []T { return append([]T{}, items...) }
