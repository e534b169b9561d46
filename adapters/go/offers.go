package adapter

import (
	"context"
	"encoding/json"
	"errors"
)

// An Offer is a component that Serve can make instances of. There is a new instance for every
// example, and the context of the one before is cancelled.
type Offer struct {
	name  string
	start func(context.Context, Setup) (calls, error)
}

type calls map[string]func(arguments) (any, error)

// arguments has the fields of every call; each call sets only its own.
type arguments struct {
	Setup
	Object, Old, New, Pod json.RawMessage
	Objects               []json.RawMessage
	Node, Reason          string
	Initial, Missed       bool
}

// OfferCache offers a cache to the cache machine.
func OfferCache[Pod, Node any](create func(context.Context, Setup) (Cache[Pod, Node], error)) Offer {
	return Offer{"cache", func(ctx context.Context, setup Setup) (calls, error) {
		cache, err := create(ctx, setup)
		pods, nodes := &lender[Pod]{}, &lender[Node]{}
		return calls{
			"add_pod":     effect(func(a arguments) error { return cache.AddPod(pods.lend(a.Object), a.Initial) }),
			"update_pod":  effect(func(a arguments) error { return cache.UpdatePod(pods.lend(a.Old), pods.lend(a.New)) }),
			"delete_pod":  effect(func(a arguments) error { return cache.DeletePod(pods.lend(a.Object), a.Missed) }),
			"add_node":    effect(func(a arguments) error { return cache.AddNode(nodes.lend(a.Object), a.Initial) }),
			"update_node": effect(func(a arguments) error { return cache.UpdateNode(nodes.lend(a.Old), nodes.lend(a.New)) }),
			"delete_node": effect(func(a arguments) error { return cache.DeleteNode(nodes.lend(a.Object), a.Missed) }),
			"assume":      effect(func(a arguments) error { return cache.Assume(pods.lend(a.Pod), a.Node) }),
			"forget":      effect(func(a arguments) error { return cache.Forget(pods.lend(a.Pod), a.Node) }),
			"state": func(arguments) (any, error) {
				state, err := cache.State()
				if state == nil {
					state = map[string]NodeState{}
				}
				modified := append(pods.modified(), nodes.modified()...)
				return map[string]any{"nodes": state, "modified": modified}, errors.Join(err, pods.err, nodes.err)
			},
		}, err
	}}
}

// OfferPreemptor offers a preemptor to the preemption machine.
func OfferPreemptor[Pod any](create func(context.Context, Setup) (Preemptor[Pod], error)) Offer {
	return Offer{"preemptor", func(ctx context.Context, setup Setup) (calls, error) {
		preemptor, err := create(ctx, setup)
		return calls{
			"preempt": withPod(func(pod *Pod, a arguments) error { return preemptor.Preempt(pod, a.Objects) }),
		}, err
	}}
}

// OfferEvictor offers an evictor to the eviction machine.
func OfferEvictor[Pod any](create func(context.Context, Setup) (Evictor[Pod], error)) Offer {
	return Offer{"evictor", func(ctx context.Context, setup Setup) (calls, error) {
		evictor, err := create(ctx, setup)
		return calls{
			"evict":    withPod(func(pod *Pod, a arguments) error { return evictor.Evict(pod, a.Reason) }),
			"shutdown": effect(func(arguments) error { return evictor.Shutdown() }),
			"state":    func(arguments) (any, error) { return evictor.State() },
		}, err
	}}
}

func effect(call func(arguments) error) func(arguments) (any, error) {
	return func(a arguments) (any, error) { return nil, call(a) }
}

func withPod[Pod any](call func(*Pod, arguments) error) func(arguments) (any, error) {
	return effect(func(a arguments) error {
		pod := new(Pod)
		if err := json.Unmarshal(a.Pod, pod); err != nil {
			return err
		}
		return call(pod, a)
	})
}
