package adapter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
)

type object struct {
	Metadata struct{ Name, Namespace, UID string } `json:"metadata"`
	Spec     struct {
		NodeName string `json:"nodeName,omitempty"`
	} `json:"spec"`
	memo string
}

type sampleCache map[string]NodeState

func (c sampleCache) AddPod(pod *object, _ bool) error {
	pod.memo = "a private field is not a modification"
	return nil
}
func (c sampleCache) UpdateNode(_, _ *object) error        { return nil }
func (c sampleCache) DeleteNode(*object, bool) error       { return nil }
func (c sampleCache) Forget(*object, string) error         { return nil }
func (c sampleCache) State() (map[string]NodeState, error) { return c, nil }

func (c sampleCache) AddNode(node *object, _ bool) error {
	c[node.Metadata.Name] = NodeState{}
	return nil
}

func (c sampleCache) UpdatePod(old, new *object) error {
	if old == new {
		return errors.New("a resync")
	}
	return nil
}

func (c sampleCache) DeletePod(_ *object, missed bool) error {
	if missed {
		return errors.New("a tombstone")
	}
	return nil
}

func (c sampleCache) Assume(pod *object, node string) error {
	pod.Spec.NodeName = node
	c[node] = NodeState{[]string{pod.Metadata.UID}, map[string]int64{"cpu": 500}}
	return nil
}

type samplePreemptor struct{}

func (samplePreemptor) Preempt(pod *object, objects []json.RawMessage) error {
	return fmt.Errorf("no room for %s among %d objects", pod.Metadata.Name, len(objects))
}

type sampleEvictor struct {
	state   EvictorState
	stopped chan struct{}
}

func (e *sampleEvictor) Evict(pod *object, reason string) error {
	if reason == "late" {
		<-e.stopped
		return errors.New("late: shut down")
	}
	e.state.Releasing = []string{pod.Metadata.UID}
	e.state.PerNode = map[string]int{pod.Spec.NodeName: 1}
	e.state.PerNamespace = map[string]int{pod.Metadata.Namespace: 1}
	return nil
}
func (e *sampleEvictor) Shutdown() error              { close(e.stopped); return nil }
func (e *sampleEvictor) State() (EvictorState, error) { return e.state, nil }

// start serves the sample components, and also returns the context of each cache that was made.
func start(t *testing.T) (io.Writer, *json.Decoder, *[]context.Context) {
	contexts := &[]context.Context{}
	offers := []Offer{
		OfferCache(func(ctx context.Context, _ Setup) (Cache[object, object], error) {
			*contexts = append(*contexts, ctx)
			return sampleCache{}, nil
		}),
		OfferPreemptor(func(context.Context, Setup) (Preemptor[object], error) { return samplePreemptor{}, nil }),
		OfferEvictor(func(_ context.Context, setup Setup) (Evictor[object], error) {
			return &sampleEvictor{EvictorState{Total: *setup.MaxTotal}, make(chan struct{})}, nil
		}),
	}
	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	go func() { stdout.CloseWithError(serve(stdin, stdout, offers)) }()
	t.Cleanup(func() { requests.Close() })
	return requests, json.NewDecoder(replies), contexts
}

func next(t *testing.T, replies *json.Decoder) (reply map[string]any) {
	if err := replies.Decode(&reply); err != nil {
		t.Fatal(err)
	}
	return reply
}

func TestProtocol1(t *testing.T) {
	sample, err := os.ReadFile("../../tests/conformance/adapters/protocol-1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	requests, replies, contexts := start(t)
	lines := strings.Split(strings.TrimSpace(string(sample)), "\n")
	for i := 0; i < len(lines); i += 2 {
		fmt.Fprintln(requests, lines[i])
		want := next(t, json.NewDecoder(strings.NewReader(lines[i+1])))
		if got := next(t, replies); !reflect.DeepEqual(got, want) {
			t.Errorf("%s\n got %v\nwant %v", lines[i], got, want)
		}
	}
	if first, second := (*contexts)[0], (*contexts)[1]; first.Err() == nil || second.Err() != nil {
		t.Error("a new cache should cancel the context of the one before, and only that")
	}
}

func TestShutdownIsAnsweredWhileAnEvictionWaits(t *testing.T) {
	requests, replies, _ := start(t)
	fmt.Fprintln(requests, `{"id": 1, "call": "evictor.new", "args": {"max_total": 1}}`)
	next(t, replies)
	fmt.Fprintln(requests, `{"id": 2, "call": "evictor.evict", "args": {"pod": {}, "reason": "late"}}`)
	fmt.Fprintln(requests, `{"id": 3, "call": "evictor.shutdown", "args": {}}`)
	if sum := next(t, replies)["id"].(float64) + next(t, replies)["id"].(float64); sum != 5 {
		t.Errorf("the replies should be to calls 2 and 3, but their ids add up to %v", sum)
	}
}

func TestAnObjectThatCannotBeDecodedFailsState(t *testing.T) {
	requests, replies, _ := start(t)
	var reply map[string]any
	for _, call := range []string{"new", "add_pod", "state"} {
		fmt.Fprintf(requests, `{"id": 1, "call": "cache.%s", "args": {"object": {"spec": 7}}}`+"\n", call)
		reply = next(t, replies)
	}
	if !strings.Contains(fmt.Sprint(reply["error"]), "cannot decode") {
		t.Errorf("got %v", reply)
	}
}
