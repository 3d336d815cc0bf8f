//go:build js && wasm

// Command wasm gives the modeller's worker the function askLockstep(topic, question).
package main

import (
	"syscall/js"

	"github.com/lockstep/lockstep/server/modeller/wasmapi"
)

func main() {
	js.Global().Set("askLockstep", js.FuncOf(func(_ js.Value, args []js.Value) any {
		return string(wasmapi.Ask(args[0].String(), []byte(args[1].String())))
	}))
	select {}
}
