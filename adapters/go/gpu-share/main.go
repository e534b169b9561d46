// This program is kube-scheduler with one more plugin, GPUShare. It is the example of
// docs/test-your-plugin.md, and has three bugs that --bug switches on, one at a time.
package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-base/cli"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"
)

func main() {
	chosen := noBug
	factory := func(ctx context.Context, _ runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		return newPlugin(ctx, handle, chosen)
	}
	command := app.NewSchedulerCommand(app.WithPlugin(pluginName, factory))
	command.Flags().Var(&chosen, "bug", fmt.Sprintf("The bug to switch on: one of %v.", bugs))
	os.Exit(cli.Run(command))
}

// A bug is a mistake that the plugin makes on purpose. It is a pflag.Value.
type bug string

const (
	noBug         bug = "none"
	noUnreserve   bug = "no-unreserve"    // A failed bind keeps its reservation.
	noWakeUp      bug = "no-wake-up"      // A pod that goes does not wake those that wait for shares.
	lostAtRestart bug = "lost-at-restart" // Pods that were bound before the start hold no shares.
)

var bugs = []bug{noBug, noUnreserve, noWakeUp, lostAtRestart}

func (b *bug) String() string { return string(*b) }
func (b *bug) Type() string   { return "string" }

func (b *bug) Set(name string) error {
	if !slices.Contains(bugs, bug(name)) {
		return fmt.Errorf("choose one of %v", bugs)
	}
	*b = bug(name)
	return nil
}
