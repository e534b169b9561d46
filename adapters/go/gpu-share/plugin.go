package main

import (
	"context"
	"fmt"
	"maps"
	"strconv"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
)

const (
	pluginName     = "GPUShare"
	podAnnotation  = "example.com/gpu-share"
	nodeAnnotation = "example.com/gpu-shares"
)

// A plugin keeps the shares that a node's pods ask for within those that the node offers.
type plugin struct {
	bug    bug
	handle fwk.Handle
	log    klog.Logger
	ledger *ledger
	pods   listers.PodLister
	synced cache.InformerSynced // Whether the ledger has taken in the informer's first list.
}

var (
	_ fwk.PreFilterPlugin        = (*plugin)(nil)
	_ fwk.FilterPlugin           = (*plugin)(nil)
	_ fwk.ReservePlugin          = (*plugin)(nil)
	_ fwk.EnqueueExtensions      = (*plugin)(nil)
	_ cache.ResourceEventHandler = (*plugin)(nil)
)

func newPlugin(ctx context.Context, handle fwk.Handle, chosen bug) (*plugin, error) {
	pods := handle.SharedInformerFactory().Core().V1().Pods()
	p := &plugin{
		bug:    chosen,
		handle: handle,
		log:    klog.FromContext(ctx),
		ledger: newLedger(),
		pods:   pods.Lister(),
	}
	registration, err := pods.Informer().AddEventHandler(p)
	if err != nil {
		return nil, fmt.Errorf("watching pods: %w", err)
	}
	p.synced = registration.HasSynced
	return p, nil
}

func (p *plugin) Name() string { return pluginName }

// amount reads a number of shares. It is 0 if the annotation is absent, and with an error.
func amount(annotations map[string]string, key string) (int64, error) {
	text, present := annotations[key]
	if !present {
		return 0, nil
	}
	shares, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("the annotation %s is %q, not a whole number below 2^32", key, text)
	}
	return int64(shares), nil
}

func asked(pod *v1.Pod) int64 {
	shares, _ := amount(pod.Annotations, podAnnotation)
	return shares
}

func offered(node *v1.Node) int64 {
	shares, _ := amount(node.Annotations, nodeAnnotation)
	return shares
}

// A usage is one scheduling cycle's count of the shares. Only byNode changes after PreFilter.
type usage struct {
	byNode map[string]int64
	byPod  map[types.UID]int64
}

func (u *usage) Clone() fwk.StateData { return &usage{maps.Clone(u.byNode), u.byPod} }

func (u *usage) add(node string, uid types.UID, shares int64) {
	u.byNode[node] += shares
	u.byPod[uid] = shares
}

func usageOf(state fwk.CycleState) (*usage, *fwk.Status) {
	data, err := state.Read(pluginName)
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	return data.(*usage), nil
}

// latest gives the informer's version of a pod. No event handler is ever ahead of it.
func (p *plugin) latest(pod *v1.Pod) (_ *v1.Pod, exists bool) {
	stored, err := p.pods.Pods(pod.Namespace).Get(pod.Name)
	if err != nil || stored.UID != pod.UID {
		return pod, false
	}
	return stored, true
}

// count adds up the ledger for one cycle. The plugin's event handlers run beside the scheduler's,
// so the ledger may not yet have seen the event that woke this pod, and no second wake-up would
// come. Hence the snapshot says where pods are, and a claim counts only if it is up to date.
func (p *plugin) count(nodes []fwk.NodeInfo) *usage {
	claims := p.ledger.copy()
	u := &usage{map[string]int64{}, map[types.UID]int64{}}
	for _, node := range nodes {
		for _, info := range node.GetPods() {
			// The snapshot misses the updates of a pod whose bind is in flight.
			pod, _ := p.latest(info.GetPod())
			c, booked := claims[pod.UID]
			if !booked || c.pod.ResourceVersion != pod.ResourceVersion {
				c.shares = asked(pod)
			}
			u.add(node.Node().Name, pod.UID, c.shares)
			delete(claims, pod.UID)
		}
	}
	// A reservation stands until Unreserve, as long as its pod can still be bound.
	for uid, c := range claims {
		pod, exists := p.latest(c.pod)
		if exists && pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil {
			u.add(c.node, uid, c.shares)
		}
	}
	return u
}

func (p *plugin) PreFilter(
	ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo,
) (*fwk.PreFilterResult, *fwk.Status) {
	shares, err := amount(pod.Annotations, podAnnotation)
	if err != nil {
		return nil, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, err.Error())
	}
	if shares == 0 {
		return nil, fwk.NewStatus(fwk.Skip)
	}
	// The scheduler waits for its own handlers before its first decision, but not for a plugin's.
	if !p.synced() && !cache.WaitForCacheSync(ctx.Done(), p.synced) {
		return nil, fwk.AsStatus(ctx.Err())
	}
	state.Write(pluginName, p.count(nodes))

	// Naming nodes also makes this plugin's events wake the pod if an earlier filter rejects it.
	// That matters when it is the lack of shares that keeps the pod from preempting.
	large := sets.New[string]()
	for _, node := range nodes {
		if shares <= offered(node.Node()) {
			large.Insert(node.Node().Name)
		}
	}
	return &fwk.PreFilterResult{NodeNames: large}, nil
}

func (p *plugin) PreFilterExtensions() fwk.PreFilterExtensions { return p }

// AddPod counts a nominated pod, or a victim that preemption spares.
func (p *plugin) AddPod(
	_ context.Context, state fwk.CycleState, _ *v1.Pod, other fwk.PodInfo, node fwk.NodeInfo,
) *fwk.Status {
	return p.adjust(state, other.GetPod(), node, +1)
}

// RemovePod frees a victim's shares in preemption's dry run.
func (p *plugin) RemovePod(
	_ context.Context, state fwk.CycleState, _ *v1.Pod, other fwk.PodInfo, node fwk.NodeInfo,
) *fwk.Status {
	return p.adjust(state, other.GetPod(), node, -1)
}

func (p *plugin) adjust(state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo, sign int64) *fwk.Status {
	u, status := usageOf(state)
	if status != nil {
		return status
	}
	shares, counted := u.byPod[pod.UID]
	if !counted {
		pod, _ = p.latest(pod) // The queue may not yet have seen that a nominee has shrunk.
		shares = asked(pod)
	}
	u.byNode[node.Node().Name] += sign * shares
	return nil
}

func (p *plugin) Filter(
	_ context.Context, state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo,
) *fwk.Status {
	u, status := usageOf(state)
	if status != nil {
		return status
	}
	switch shares, capacity := asked(pod), offered(node.Node()); {
	case shares > capacity:
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "node(s) offered too few GPU shares")
	case shares > capacity-u.byNode[node.Node().Name]:
		return fwk.NewStatus(fwk.Unschedulable, "node(s) had too few free GPU shares")
	}
	return nil
}

func (p *plugin) Reserve(_ context.Context, _ fwk.CycleState, pod *v1.Pod, node string) *fwk.Status {
	p.ledger.book(claim{pod: pod, node: node, shares: asked(pod)})
	return nil
}

func (p *plugin) Unreserve(_ context.Context, _ fwk.CycleState, pod *v1.Pod, _ string) {
	if p.bug == noUnreserve {
		return
	}
	p.ledger.unreserve(pod.UID)
}
