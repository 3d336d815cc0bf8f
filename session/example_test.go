package session_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/feel"
)

// open gives an example a home of its own, and the workflows and the config in testdata.
func open(options session.Options) (service *session.Service, done func()) {
	options.Home = must(os.MkdirTemp("", "lockstep-example-"))
	options.Workspace = "testdata"
	options.Workflows = []string{"testdata"}
	service = must(session.Open(context.Background(), options))
	if err := service.Trust(context.Background(), "testdata"); err != nil {
		log.Panic(err)
	}
	return service, func() {
		service.Close()
		os.RemoveAll(options.Home)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

type order struct {
	SKU   string `json:"sku" jsonschema:"The article"`
	Count int    `json:"count" jsonschema:"How many to reserve"`
}

type reservation struct {
	Left int `json:"left"`
}

// A program lets its workflows call an operation of its own.
func Example_connector() {
	stock := map[string]int{"kettle": 3}
	reserve := connector.New("stock:reserve", "Reserve an article.", func(_ context.Context, _ connector.Call, in order) (reservation, error) {
		if stock[in.SKU] < in.Count {
			return reservation{}, connector.Errorf("OUT_OF_STOCK", "Only %d left.", stock[in.SKU])
		}
		stock[in.SKU] -= in.Count
		return reservation{Left: stock[in.SKU]}, nil
	})
	service, done := open(session.Options{Operations: []*connector.Operation{reserve}})
	defer done()

	ctx := context.Background()
	starting := session.Starting{WorkflowID: "order", Variables: []feel.Entry{{Name: "sku", Value: feel.String("kettle")}}}
	view := must(service.Run(ctx, starting, session.Following{}))
	fmt.Println(view.Status, view.Variables)

	view = must(service.Run(ctx, starting, session.Following{}))
	fmt.Println(view.Status, view.Incidents[0].Reason)

	stock["kettle"] = 10
	must(service.Resolve(ctx, view.Session, view.Incidents[0].ElementID))
	view = must(service.Resume(ctx, view.Session, session.Following{}))
	fmt.Println(view.Status, view.Variables)
	// Output:
	// completed {reservation: {left: 1}, sku: "kettle"}
	// incident stock:reserve failed at reserve with OUT_OF_STOCK: Only 1 left. Resolving this calls it again.
	// completed {reservation: {left: 8}, sku: "kettle"}
}

// A program lets agent:run call a provider of its own, in place of openai.Provider().
func Example_provider() {
	echo := model.Provider{Name: "openai", Keyless: true, Call: func(_ context.Context, request model.Request) (model.Reply, error) {
		return model.Reply{Stop: model.Finished, Text: strings.ToUpper(request.Input)}, nil
	}}
	service, done := open(session.Options{Providers: []model.Provider{echo}})
	defer done()

	view := must(service.Run(context.Background(), session.Starting{WorkflowID: "greeting"}, session.Following{}))
	fmt.Println(view.Status, view.Variables)
	// Output: completed {reply: "GOOD MORNING."}
}

// A program passes on a person's answer and an event, and recognises a refusal by its code.
func ExampleService_Answer() {
	service, done := open(session.Options{})
	defer done()

	ctx := context.Background()
	view := must(service.Run(ctx, session.Starting{WorkflowID: "refund"}, session.Following{}))
	fmt.Println(view.Checkpoint.Message, view.Checkpoint.Options)

	_, err := service.Answer(ctx, view.Session, session.Answering{CheckpointID: view.Checkpoint.ID, OptionID: "perhaps"})
	if refusal, ok := errors.AsType[*enforcement.Refusal](err); ok {
		fmt.Println(refusal.Code)
	}
	view = must(service.Answer(ctx, view.Session, session.Answering{CheckpointID: view.Checkpoint.ID, OptionID: "refund"}))
	fmt.Println(view.Status)
	fmt.Println(must(service.SendEvent(ctx, view.Session, "returned")).Status)
	// Output:
	// Refund the order? [{refund Refund it} {keep Keep the money}]
	// INVALID_OPTION
	// waiting
	// completed
}

func ExampleService_Export() {
	service, done := open(session.Options{})
	defer done()

	ctx := context.Background()
	index := must(service.Run(ctx, session.Starting{WorkflowID: "refund"}, session.Following{})).Session
	must(service.Cancel(ctx, index, "The customer withdrew."))
	fmt.Println(must(service.Status(ctx, index)).Status)

	var export bytes.Buffer
	if err := service.Export(ctx, index, &export); err != nil {
		log.Panic(err)
	}
	record := must(trace.Parse(export.Bytes()))
	fmt.Println(record.WorkflowID(), record.Verify(service.PublicKey()))
	// Output:
	// terminated
	// refund <nil>
}
