package main

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/util"
)

// OnAdd, OnUpdate and OnDelete keep the ledger in step with the pod informer.
func (p *plugin) OnAdd(object any, inFirstList bool) {
	pod := object.(*v1.Pod)
	shares := asked(pod)
	if inFirstList && p.bug == lostAtRestart {
		shares = 0 // As if the amount had been only in the memory of the last process.
	}
	switch {
	case pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed:
		p.ledger.release(pod.UID)
	case pod.Spec.NodeName != "":
		p.ledger.book(claim{pod: pod, node: pod.Spec.NodeName, shares: shares, bound: true})
	}
}

func (p *plugin) OnUpdate(oldObject, newObject any) {
	before, after := oldObject.(*v1.Pod), newObject.(*v1.Pod)
	p.OnAdd(after, false)
	switch {
	case before.UID != after.UID:
		// A relist shows a pod that was deleted and created again as one update.
		p.OnDelete(before)
	case before.Spec.NodeName == "" && asked(after) < asked(before):
		// The pod may be nominated or reserved, and the queue has no event for those that shrink.
		p.wakeAll()
	}
}

func (p *plugin) OnDelete(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	if pod, ok := object.(*v1.Pod); ok {
		p.ledger.release(pod.UID)
	}
}

// wakeAll has every pod that waits for shares tried again.
func (p *plugin) wakeAll() {
	pods, _ := p.pods.List(labels.Everything()) // Listing the informer's store cannot fail.
	waiting := map[string]*v1.Pod{}
	for _, pod := range pods {
		if pod.Spec.NodeName == "" && pod.Spec.SchedulerName == p.handle.ProfileName() && asked(pod) > 0 {
			waiting[string(pod.UID)] = pod
		}
	}
	p.handle.Activate(p.log, waiting)
}

// EventsToRegister names what wakes a pod that this plugin has rejected.
func (p *plugin) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) {
	events := []fwk.ClusterEventWithHint{
		on(fwk.Node, fwk.Add, nil),
		on(fwk.Node, fwk.UpdateNodeAnnotation, when(func(before, after *v1.Node) bool {
			return offered(before) != offered(after)
		})),
		on(fwk.TargetPod, fwk.Update, when(func(before, after *v1.Pod) bool {
			// By the text, since a malformed annotation may have been removed.
			was, had := before.Annotations[podAnnotation]
			is, has := after.Annotations[podAnnotation]
			return was != is || had != has
		})),
		on(fwk.AssignedPod, fwk.Update, when(func(before, after *v1.Pod) bool {
			return asked(after) < asked(before)
		})),
		// A pod may be bound to another node than the one that it was nominated or reserved for.
		on(fwk.AssignedPod, fwk.Add, when(func(_, added *v1.Pod) bool { return asked(added) > 0 })),
	}
	if p.bug != noWakeUp {
		// This also comes when a pod finishes, a bind fails or a nomination is dropped. It has no
		// hint, since the pod in the event may be out of date.
		events = append(events, on(fwk.AssignedPod, fwk.Delete, nil))
	}
	return events, nil
}

func on(resource fwk.EventResource, action fwk.ActionType, hint fwk.QueueingHintFn) fwk.ClusterEventWithHint {
	event := fwk.ClusterEvent{Resource: resource, ActionType: action}
	return fwk.ClusterEventWithHint{Event: event, QueueingHintFn: hint}
}

// when makes a hint from a test of an event's object.
func when[T any](matters func(before, after T) bool) fwk.QueueingHintFn {
	return func(_ klog.Logger, _ *v1.Pod, oldObject, newObject any) (fwk.QueueingHint, error) {
		before, after, err := util.As[T](oldObject, newObject)
		if err != nil || matters(before, after) {
			return fwk.Queue, err
		}
		return fwk.QueueSkip, nil
	}
}
