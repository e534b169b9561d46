package main

import (
	"maps"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A claim is what one pod holds on one node.
type claim struct {
	pod    *v1.Pod // The version of the pod that the claim was booked from.
	node   string
	shares int64
	bound  bool // Otherwise it is a reservation, for a bind that is in flight.
}

// A ledger holds claims by UID, since a later pod may have the same name. It knows no nodes: a
// claim outlives its node, and counts again if a node of that name comes back.
type ledger struct {
	mutex  sync.Mutex
	claims map[types.UID]claim
}

func newLedger() *ledger {
	return &ledger{claims: map[types.UID]claim{}}
}

// book records a claim. A reservation never replaces a binding, which another client may have made.
func (l *ledger) book(c claim) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if c.bound || !l.claims[c.pod.UID].bound {
		l.claims[c.pod.UID] = c
	}
}

// unreserve drops a reservation, but not a binding: a bind may take effect and still return an error.
func (l *ledger) unreserve(uid types.UID) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !l.claims[uid].bound {
		delete(l.claims, uid)
	}
}

func (l *ledger) release(uid types.UID) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	delete(l.claims, uid)
}

func (l *ledger) copy() map[types.UID]claim {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return maps.Clone(l.claims)
}
