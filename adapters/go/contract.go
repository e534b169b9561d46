// Package adapter puts a scheduler's cache, preemptor or evictor in front of schedcheck.
//
// Implement one of the three interfaces and pass it to Serve. The type parameters are the types
// into which the API's JSON is decoded, such as v1.Pod and v1.Node of k8s.io/api/core/v1, so this
// package depends on no release of Kubernetes.
package adapter

import "encoding/json"

// Setup is what a new instance is given. The limits are for an evictor, and nil is no limit.
type Setup struct {
	Kubeconfig      string `json:"kubeconfig"`
	SchedulerName   string `json:"scheduler_name"`
	MaxPerNode      *int   `json:"max_per_node"`
	MaxPerNamespace *int   `json:"max_per_namespace"`
	MaxTotal        *int   `json:"max_total"`
}

// NodeState has the UIDs of the pods charged to a node, and the cache's own total of their
// requests: cpu in millicores, and everything else in whole units.
type NodeState struct {
	Pods      []string         `json:"pods,omitempty"`
	Requested map[string]int64 `json:"requested,omitempty"`
}

// EvictorState has the UIDs of the pods that an evictor believes to be on their way out, and its
// counters.
type EvictorState struct {
	Releasing    []string       `json:"releasing,omitempty"`
	PerNode      map[string]int `json:"per_node,omitempty"`
	PerNamespace map[string]int `json:"per_namespace,omitempty"`
	Total        int            `json:"total"`
}

// Cache is a scheduler's cache behind its informers' handlers. Calls come one at a time.
//
// The informers are unfiltered: they show unassigned, foreign and finished pods too. Any method
// but State may return an error, since only the state is judged.
type Cache[Pod, Node any] interface {
	// AddPod has initial set for a pod of the first list after a start.
	AddPod(pod *Pod, initial bool) error
	// UpdatePod has old == new in a resync. After a relist, they may be two pods of one name.
	UpdatePod(old, new *Pod) error
	// DeletePod has missed set if a relist found the pod gone, as DeletedFinalStateUnknown says.
	DeletePod(pod *Pod, missed bool) error
	AddNode(node *Node, initial bool) error
	UpdateNode(old, new *Node) error
	DeleteNode(node *Node, missed bool) error
	// Assume says that the scheduler has chosen a node for the pod, and is about to bind it.
	Assume(pod *Pod, node string) error
	// Forget says that the bind failed. The arguments are those of the Assume that it takes back.
	Forget(pod *Pod, node string) error
	// State returns every node that the cache believes to exist, by name.
	State() (map[string]NodeState, error)
}

// Preemptor makes room for a pod, with real writes through Setup.Kubeconfig.
type Preemptor[Pod any] interface {
	// Preempt makes one attempt for a pod that fits nowhere, and returns when its writes are over.
	// The objects are the whole cluster: every Node, Pod, PodDisruptionBudget and Namespace.
	Preempt(pod *Pod, objects []json.RawMessage) error
}

// Evictor removes pods, with real writes through Setup.Kubeconfig.
type Evictor[Pod any] interface {
	// Evict returns when the eviction and its Events are over, with an error if it failed or was
	// refused. Several calls may be under way at once, each in a goroutine of its own.
	Evict(pod *Pod, reason string) error
	// Shutdown stops the evictor for good. Calls of Evict may be under way, and more may follow.
	Shutdown() error
	// State is called only while no Evict is under way.
	State() (EvictorState, error)
}
