package adapter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

const protocol = 1

// These wait on the API, where the harness may hold them while it makes other calls.
var concurrent = map[string]bool{"preemptor.preempt": true, "evictor.evict": true, "evictor.shutdown": true}

// Serve answers the harness on stdin and stdout until stdin ends. Whatever the program prints to
// os.Stdout from here on goes to stderr. A panic is left to end the process, and is a finding.
func Serve(offers ...Offer) {
	replies := os.Stdout
	os.Stdout = os.Stderr
	if err := serve(os.Stdin, replies, offers); err != nil {
		fmt.Fprintln(os.Stderr, "adapter:", err)
		os.Exit(1)
	}
}

type request struct {
	ID   int64
	Call string
	Args arguments
}

func serve(in io.Reader, out io.Writer, offers []Offer) error {
	known := calls{}
	names := []string{}
	for _, offer := range offers {
		names = append(names, offer.name)
		known[offer.name+".new"] = maker(offer, known)
	}
	known["hello"] = func(arguments) (any, error) {
		return map[string]any{"protocol": protocol, "offers": names}, nil
	}

	var writing sync.Mutex
	var running sync.WaitGroup
	defer running.Wait()
	requests, replies := json.NewDecoder(in), json.NewEncoder(out)
	for {
		var next request
		if err := requests.Decode(&next); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		call := known[next.Call]
		respond := func() {
			defer running.Done()
			reply := answer(next, call)
			writing.Lock()
			defer writing.Unlock()
			// If the harness is gone, the next read ends the loop.
			_ = replies.Encode(reply)
		}
		running.Add(1)
		if concurrent[next.Call] {
			go respond()
		} else {
			respond()
		}
	}
}

func answer(asked request, call func(arguments) (any, error)) map[string]any {
	var result any
	err := fmt.Errorf("this adapter cannot answer %s", asked.Call)
	if call != nil {
		result, err = call(asked.Args)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", asked.Call, err)
		return map[string]any{"id": asked.ID, "error": err.Error()}
	}
	return map[string]any{"id": asked.ID, "result": result}
}

// maker returns the call that puts a new instance, and its methods, in place of the last.
func maker(offer Offer, known calls) func(arguments) (any, error) {
	cancel := func() {}
	return effect(func(a arguments) error {
		cancel()
		var ctx context.Context
		ctx, cancel = context.WithCancel(context.Background())
		methods, err := offer.start(ctx, a.Setup)
		if err != nil {
			return err
		}
		for method, call := range methods {
			known[offer.name+"."+method] = call
		}
		return nil
	})
}
