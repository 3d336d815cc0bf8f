package trace_test

import (
	"fmt"
	"log"
	"os"

	"github.com/lockstep/lockstep/trace"
)

// sample is a folder that holds what `lockstep export` and `lockstep key` printed.
const sample = "../testdata/frozen/local-1/"

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

// An auditor checks a record with nothing but the server's public key.
func Example() {
	record := must(trace.Parse(must(os.ReadFile(sample + "export.json"))))
	keys := must(trace.ParsePublicKeys(must(os.ReadFile(sample + "key.pub"))))
	if err := record.Verify(keys...); err != nil {
		log.Panic(err)
	}
	fmt.Println("replay holds:", must(record.Replay(record.Bundle())).Holds())

	first := record.Rows()[0]
	fmt.Println(first.Seq, first.Kind, first.Type, first.ElementID)
	// Output:
	// replay holds: true
	// 1 input case.started change
}
