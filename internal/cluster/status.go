package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/keys"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/plan"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/state"
)

// Status is how a cluster is.
type Status struct {
	Name       string `json:"name"`
	Provider   string `json:"provider"`
	Kubernetes string `json:"kubernetes"`
	Endpoint   string `json:"endpoint"`
	// Balancer is the name that AWS gave the API, if the endpoint is another.
	Balancer string `json:"balancer,omitempty"`
	APIReady bool   `json:"apiReady"`
	// APIUnknown is set if no control-plane node could be reached to ask.
	APIUnknown bool              `json:"apiUnknown,omitempty"`
	Nodes      []NodeStatus      `json:"nodes"`
	Etcd       []protocol.Member `json:"etcd"`
	// DNS is nil, and Addons empty, while the API is down.
	DNS      *addon.DNS    `json:"dns,omitempty"`
	Addons   []AddonStatus `json:"addons"`
	Warnings []string      `json:"warnings"`
	// UnderWay is the command that is changing the cluster now.
	UnderWay string `json:"underWay,omitempty"`
	// Troubles is all that somebody should look at, the warnings too.
	Troubles []string `json:"troubles"`
}

// NodeStatus is how one node is.
type NodeStatus struct {
	Name  string `json:"name"`
	Pool  string `json:"pool"`
	Ready bool   `json:"ready"`
	// State is running, changing, joining, stopped, unreachable, agent missing or foreign.
	State      string `json:"state"`
	Revision   string `json:"revision"`
	Address    string `json:"address"`
	Kubernetes string `json:"kubernetes"`
	// CertificatesExpire is when the first of them does, unless it is renewed.
	CertificatesExpire time.Time `json:"certificatesExpire,omitzero"`
	LastBackup         time.Time `json:"lastBackup,omitzero"`
	// Etcd is how a member's data is.
	Etcd *protocol.Store `json:"etcd,omitempty"`
	// LastChange is the outcome of the last order, and Message its cause.
	LastChange protocol.Phase `json:"lastChange,omitempty"`
	Message    string         `json:"message,omitempty"`
}

// Status looks at the cluster.
func (c *Cluster) Status(ctx context.Context) (*Status, error) {
	seen, err := observe.Nodes(ctx, c.client)
	if err != nil {
		return nil, err
	}
	status := &Status{Name: c.Name(), Provider: c.client.Applied().Provider.Name(), Kubernetes: c.client.Record().Kubernetes.String(),
		Endpoint: "https://" + c.client.Backend.Machines.Endpoint(),
		APIReady: seen.APIDown == nil, Nodes: []NodeStatus{}, Etcd: []protocol.Member{}, Addons: []AddonStatus{}, Warnings: []string{}}
	status.APIUnknown = isAPIUnknown(seen)
	if stacks := c.client.Backend.Stacks; stacks != nil && c.client.Applied().ControlPlane.Endpoint.Name != "" {
		site, _ := stacks.Site() // It is empty until the balancer exists.
		status.Balancer = strings.Join(site.Names, ", ")
	}
	for _, n := range seen.Nodes {
		status.Nodes = append(status.Nodes, statusOf(n))
		status.Warnings = append(status.Warnings, warningsOf(n)...)
	}
	var apiWarnings []string
	var reading sync.WaitGroup
	if status.APIReady {
		reading.Go(func() { apiWarnings = c.lookAtAPI(ctx, status) })
	}
	if len(seen.Etcd) == 0 {
		seen.Etcd = observe.Etcd(ctx, c.client, seen.Nodes)
	}
	reading.Wait()
	if err := seen.Etcd.Disagreement(); err != nil {
		status.Warnings = append(status.Warnings, err.Error())
	} else if best, err := seen.Etcd.Best(); err == nil {
		status.Etcd = best.Members
	}
	status.Warnings = append(status.Warnings, seen.Etcd.Troubles()...)
	status.Warnings = append(status.Warnings, seen.Nodes.StoreTroubles()...)
	if schedule := seen.Applied.BackupSchedule(); seen.Applied.Provider.SSH != nil && len(seen.Nodes) == 1 && schedule.Every != 0 && schedule.To.Address == "" {
		status.Warnings = append(status.Warnings, "the scheduled backups lie on the cluster's only host; set backup.to, or add a host")
	}
	if err := errors.Join(seen.LostQuorum(), seen.StaleState()); err != nil {
		status.Warnings = append(status.Warnings, strings.Split(err.Error(), "\n")...)
	}
	for i, operation := range seen.Record.Operations() {
		if i == 0 && c.client.Store.Holder() != "" {
			status.UnderWay = operation.Command
		} else {
			status.Warnings = append(status.Warnings, unfinished(operation))
		}
	}
	status.Warnings = append(status.Warnings, keys.Warnings(seen.Record.Keyring)...)
	status.Warnings = append(status.Warnings, apiWarnings...)
	status.Troubles = troublesOf(status, seen)
	return status, nil
}

// lookAtAPI fills in DNS and the add-ons, and returns what is worth a warning.
func (c *Cluster) lookAtAPI(ctx context.Context, status *Status) []string {
	warnings := c.signInWarnings(ctx)
	if names, _ := observe.UnenforcedPolicies(ctx, c.client, c.client.Applied()); names != nil { // The next look says if the API fails.
		warnings = append(warnings, plan.PolicyWarning(names))
	}
	if err := c.lookAtAddons(ctx, status); err != nil {
		warnings = append(warnings, "DNS and the add-ons cannot be read: "+err.Error())
	}
	return warnings
}

// isAPIUnknown tells an API that could not be asked from one that is down. The way to it leads through a control-plane node.
func isAPIUnknown(seen *live.Cluster) bool {
	members := seen.Nodes.Where(func(n live.Node) bool { return n.IsControlPlane() && n.Running })
	return !seen.HasAPI() && len(members) > 0 && !slices.ContainsFunc(members, func(n live.Node) bool { return n.Phase != live.Unreachable })
}

// unfinished says how to go on with an operation that has not ended.
func unfinished(operation state.Operation) string {
	switch {
	case operation.Roll != nil:
		return fmt.Sprintf("slipway %s has %s left; run it again to go on", operation.Command, plan.Count(len(operation.Roll.Left), "node"))
	case operation.Kind == state.Apply:
		return "the last apply did not finish; run slipway apply"
	case operation.Kind == state.NodeCommand:
		return fmt.Sprintf("slipway %s did not finish; run slipway apply", operation.Command)
	default:
		return fmt.Sprintf("slipway %s did not finish; run it again", operation.Command)
	}
}

func statusOf(n live.Node) NodeStatus {
	status := NodeStatus{Name: n.Name, Pool: n.Pool, Address: n.Address, State: "running", Revision: n.Seen.Revision.ID, Kubernetes: n.Seen.Revision.Kubernetes,
		Ready: n.Running && kubeobj.IsReady(n.Object), CertificatesExpire: n.Seen.Expiry, LastBackup: n.Seen.LastBackup,
		Etcd: n.Seen.Etcd, LastChange: n.Seen.Report.Phase, Message: n.Seen.Report.Message}
	switch {
	case !n.Running:
		status.State = "stopped"
	case n.IsSilent():
		status.State, status.Message = string(n.Phase), n.Cause.Error()
		status.Revision = kubeobj.Annotation[protocol.Report](n.Object, protocol.ReportAnnotation).Revision
	case !n.IsJoined():
		status.State = "joining"
	case n.Seen.Report.Phase == protocol.Working:
		status.State = "changing"
	}
	// The API goes on calling a node Ready for a while after it has gone down.
	if status.Ready && !n.IsSilent() {
		status.Ready = n.Object.Status.NodeInfo.BootID == n.Seen.BootID
	}
	return status
}

func warningsOf(n live.Node) []string {
	var warnings []string
	if n.Seen.Boot.Phase == protocol.Failed {
		warnings = append(warnings, fmt.Sprintf("%s did not finish booting: %s", n.Name, n.Seen.Boot.Message))
	}
	for _, failure := range n.Seen.BackupErrors {
		warnings = append(warnings, fmt.Sprintf("%s failed to %s; it will try again", n.Name, failure))
	}
	if !n.IsJoined() || n.Seen.Report.Phase == protocol.Working {
		return warnings
	}
	if edited := slices.Sorted(maps.Keys(n.Seen.Facts.Edited)); edited != nil {
		warnings = append(warnings, fmt.Sprintf("%s has files that were edited by hand: %s", n.Name, strings.Join(edited, ", ")))
	}
	if strayed := n.Seen.Facts.Drifted; strayed != nil {
		warnings = append(warnings, fmt.Sprintf("%s has units that are not as declared: %s", n.Name, strings.Join(strayed, ", ")))
	}
	isDrifted := func(name string) bool { return slices.Contains(n.Seen.Facts.Drifted, name) }
	if failed := slices.DeleteFunc(slices.Clone(n.Seen.FailedUnits), isDrifted); len(failed) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s has units that have failed: %s", n.Name, strings.Join(failed, ", ")))
	}
	if set := slices.Sorted(maps.Keys(n.Seen.Facts.Sysctls)); set != nil {
		warnings = append(warnings, fmt.Sprintf("%s has kernel settings that are not as declared: %s", n.Name, strings.Join(set, ", ")))
	}
	if overrides := n.Seen.Overrides; overrides != nil {
		warnings = append(warnings, fmt.Sprintf("%s has files of others that change its units: %s", n.Name, strings.Join(overrides, ", ")))
	}
	return warnings
}
