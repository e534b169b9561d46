// This program is an adapter for kube-scheduler's real cache.
//
// kube-scheduler's event handlers are private, so the methods here stand in for them: the cache is
// told only of assigned pods that have not finished, and of assumed pods that go away.
package main

import (
	"context"
	"errors"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/metrics"

	"schedcheck.invalid/adapter"
)

func main() {
	metrics.Register()
	adapter.Serve(adapter.OfferCache(newCache))
}

type handlers struct {
	cache    cache.Cache
	snapshot *cache.Snapshot
	log      klog.Logger
}

func newCache(ctx context.Context, _ adapter.Setup) (adapter.Cache[v1.Pod, v1.Node], error) {
	return &handlers{cache.New(ctx, nil, false, false), cache.NewEmptySnapshot(), klog.Background()}, nil
}

func finished(pod *v1.Pod) bool {
	return pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed
}

func on(node string, pod *v1.Pod) *v1.Pod {
	assumed := pod.DeepCopy()
	assumed.Spec.NodeName = node
	return assumed
}

func (h *handlers) AddPod(pod *v1.Pod, _ bool) error {
	if pod.Spec.NodeName == "" || finished(pod) {
		return nil
	}
	return h.cache.AddPod(h.log, pod)
}

func (h *handlers) UpdatePod(old, new *v1.Pod) error {
	switch {
	case old.UID != new.UID, finished(new):
		// The cache's UpdatePod is for one pod on one node, and ends the process otherwise.
		return errors.Join(h.DeletePod(old, false), h.AddPod(new, false))
	case old.Spec.NodeName == "":
		return h.AddPod(new, false)
	}
	return h.cache.UpdatePod(h.log, old, new)
}

func (h *handlers) DeletePod(pod *v1.Pod, _ bool) error {
	cached, err := h.cache.GetPod(pod)
	if err != nil {
		return nil
	}
	if assumed, _ := h.cache.IsAssumedPod(pod); assumed {
		return h.cache.ForgetPod(h.log, cached)
	}
	return h.cache.RemovePod(h.log, pod)
}

func (h *handlers) AddNode(node *v1.Node, _ bool) error {
	h.cache.AddNode(h.log, node)
	return nil
}

func (h *handlers) UpdateNode(old, new *v1.Node) error {
	h.cache.UpdateNode(h.log, old, new)
	return nil
}

func (h *handlers) DeleteNode(node *v1.Node, _ bool) error {
	return h.cache.RemoveNode(h.log, node)
}

func (h *handlers) Assume(pod *v1.Pod, node string) error {
	return h.cache.AssumePod(h.log, on(node, pod))
}

func (h *handlers) Forget(pod *v1.Pod, node string) error {
	return h.cache.ForgetPod(h.log, on(node, pod))
}

// State reads the snapshot that a scheduling cycle would, so its incremental update is tested too.
func (h *handlers) State() (map[string]adapter.NodeState, error) {
	if err := h.cache.UpdateSnapshot(h.log, h.snapshot); err != nil {
		return nil, err
	}
	infos, err := h.snapshot.NodeInfos().List()
	nodes := map[string]adapter.NodeState{}
	for _, info := range infos {
		total := info.GetRequested()
		state := adapter.NodeState{Requested: map[string]int64{
			"cpu":               total.GetMilliCPU(),
			"memory":            total.GetMemory(),
			"ephemeral-storage": total.GetEphemeralStorage(),
		}}
		for name, amount := range total.GetScalarResources() {
			state.Requested[string(name)] = amount
		}
		for _, pod := range info.GetPods() {
			state.Pods = append(state.Pods, string(pod.GetPod().UID))
		}
		nodes[info.Node().Name] = state
	}
	return nodes, err
}
