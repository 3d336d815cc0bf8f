// Command native answers the modeller's questions on this machine, for the browser
// tests to compare with. It reads a JSON list of them, and prints a list of answers.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/lockstep/lockstep/server/modeller/wasmapi"
)

func main() {
	var questions []struct{ Topic, Question string }
	if err := json.NewDecoder(os.Stdin).Decode(&questions); err != nil {
		log.Fatal(err)
	}
	answers := make([]string, len(questions))
	for i, q := range questions {
		answers[i] = string(wasmapi.Ask(q.Topic, []byte(q.Question)))
	}
	if err := json.NewEncoder(os.Stdout).Encode(answers); err != nil {
		log.Fatal(err)
	}
}
