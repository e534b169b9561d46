package main

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// A world is the plugin with one node of 2 shares. Its store, its snapshot and the plugin's
// handlers are told of events separately, so that a test can let any of them lag.
type world struct {
	*plugin
	t     *testing.T
	store cache.Indexer
	node  *framework.NodeInfo
}

func newWorld(t *testing.T, chosen bug) *world {
	store := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	node := framework.NewNodeInfo()
	node.SetNode(&v1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: "n", Annotations: map[string]string{nodeAnnotation: "2"},
	}})
	p := &plugin{bug: chosen, ledger: newLedger(), pods: listers.NewPodLister(store)}
	p.synced = func() bool { return true }
	return &world{p, t, store, node}
}

func newPod(name, shares, node string) *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: name, UID: types.UID(name), ResourceVersion: shares + node,
			Annotations: map[string]string{podAnnotation: shares},
		},
		Spec: v1.PodSpec{NodeName: node},
	}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// fits says whether a pod that asks for one share passes, after any changes of a dry run.
func (w *world) fits(dryRun ...func(fwk.CycleState)) bool {
	pod, state := newPod("probe", "1", ""), framework.NewCycleState()
	_, status := w.PreFilter(w.t.Context(), state, pod, []fwk.NodeInfo{w.node})
	w.must(status.AsError())
	for _, change := range dryRun {
		change(state)
	}
	return w.Filter(w.t.Context(), state, pod, w.node).IsSuccess()
}

func (w *world) expect(want bool, when string, dryRun ...func(fwk.CycleState)) {
	w.t.Helper()
	if got := w.fits(dryRun...); got != want {
		w.t.Errorf("with the bug %s, %s: fits is %v", w.bug, when, got)
	}
}

func (w *world) assume(name, shares string) *v1.Pod {
	pod := newPod(name, shares, "")
	w.must(w.store.Add(pod))
	assumed := pod.DeepCopy()
	assumed.Spec.NodeName = "n"
	w.node.AddPod(assumed)
	w.Reserve(w.t.Context(), nil, assumed, "n")
	return assumed
}

func TestEachBugShowsOnlyWhenItIsOn(t *testing.T) {
	for _, chosen := range bugs {
		w := newWorld(t, chosen)
		pod := w.assume("a", "2")
		w.expect(false, "during a bind")
		w.Unreserve(t.Context(), nil, pod, "n")
		w.must(w.node.RemovePod(w.log, pod))
		w.expect(chosen != noUnreserve, "after a failed bind")

		w = newWorld(t, chosen)
		pod = newPod("a", "2", "n")
		w.must(w.store.Add(pod))
		w.node.AddPod(pod)
		w.OnAdd(pod, true)
		w.expect(chosen == lostAtRestart, "after a restart")

		events, _ := w.EventsToRegister(t.Context())
		wakes := slices.ContainsFunc(events, func(e fwk.ClusterEventWithHint) bool {
			return e.Event == framework.EventAssignedPodDelete
		})
		if wakes == (chosen == noWakeUp) {
			t.Errorf("with the bug %s, a deletion wakes pods: %v", chosen, wakes)
		}
	}
}

func TestHandlersMayLag(t *testing.T) {
	w := newWorld(t, noBug)
	pod := newPod("a", "2", "n")
	w.must(w.store.Add(pod))
	w.node.AddPod(pod)
	w.expect(false, "before OnAdd")
	w.OnAdd(pod, false)
	w.must(w.store.Update(newPod("a", "1", "n")))
	w.expect(true, "before OnUpdate")
	w.must(w.store.Delete(pod))
	w.must(w.node.RemovePod(w.log, pod))
	w.expect(true, "before OnDelete")

	pod = w.assume("b", "2")
	successor := newPod("b", "2", "")
	successor.UID = "other"
	w.must(w.store.Update(successor))
	w.must(w.node.RemovePod(w.log, pod))
	w.expect(true, "when a pod is replaced during its bind")

	w.OnDelete(cache.DeletedFinalStateUnknown{Obj: newPod("a", "1", "n")})
	w.OnUpdate(pod, successor)
	if left := w.ledger.copy(); len(left) != 0 {
		t.Errorf("claims are left: %v", left)
	}
}

func TestDryRuns(t *testing.T) {
	w := newWorld(t, noBug)
	nominee, _ := framework.NewPodInfo(newPod("nominee", "2", ""))
	w.expect(false, "beside a nominee", func(state fwk.CycleState) {
		w.AddPod(t.Context(), state, nil, nominee, w.node)
	})
	victim, _ := framework.NewPodInfo(w.assume("victim", "2"))
	evict := func(state fwk.CycleState) { w.RemovePod(t.Context(), state, nil, victim, w.node) }
	w.expect(true, "without the victim", evict)
	w.expect(false, "after another dry run", func(state fwk.CycleState) { evict(state.Clone()) })
}

func TestMalformedAmountsAreRefused(t *testing.T) {
	w := newWorld(t, noBug)
	for _, text := range []string{"", "-1", "0.5", "two", "4294967296"} {
		_, status := w.PreFilter(t.Context(), framework.NewCycleState(), newPod("a", text, ""), nil)
		if status.Code() != fwk.UnschedulableAndUnresolvable {
			t.Errorf("%q gives %v", text, status)
		}
	}
}
