// Package engines is what the modeller may ask of Lockstep's engines: a JSON
// question in, a JSON answer out. It is compiled to WebAssembly, and keeps
// nothing between questions, so the page can start it afresh at any time.
//
// Values go out as FEEL text, since JavaScript would round their numbers.
//
// This package is not part of the promised API.
package engines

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
		if fault := recover(); fault != nil {
			answer, _ = json.Marshal(reply{Error: fmt.Sprintf("The engine failed on this model, which is a fault in Lockstep: %v. Please report it.", fault)})
		}
	}()
	result, err := dispatch(topic, question)
	if err == nil {
		answer, err = json.Marshal(reply{Result: result})
	}
	if err != nil {
		answer, _ = json.Marshal(reply{Error: err.Error()})
	}
	return answer
}

func dispatch(topic string, question []byte) (any, error) {
	switch topic {
	case "open":
		return answerWith(open, question)
	case "draw":
		return answerWith(draw, question)
	case "bundle":
		return answerWith(project.bundle, question)
	case "validate":
		return answerWith(validate, question)
	case "simulate":
		return answerWith(simulate, question)
	case "play":
		return answerWith(play, question)
	case "test":
		return answerWith(test, question)
	case "evaluate":
		return answerWith(evaluate, question)
	case "decide":
		return answerWith(decide, question)
	case "replay":
		return answerWith(replay, question)
	}
	return nil, fmt.Errorf("The engines know nothing of %q. Reload the page.", topic)
}

func answerWith[Q, A any](answer func(Q) (A, error), text []byte) (any, error) {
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

// bundle pins the model as the server would, were the files a folder.
func (p project) bundle() (workflows.Bundle, error) { return workflows.ReadBundle(p.folder(), p.Main) }

func (p project) folder() fstest.MapFS {
	folder := fstest.MapFS{}
	for name, text := range p.Files {
		folder[name] = &fstest.MapFile{Data: xmldoc.AsFile(text)}
	}
	return folder
}

// list keeps an empty list from becoming null.
func list[T any](items []T) []T { return append([]T{}, items...) }
