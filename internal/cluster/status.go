package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"slipway/internal/cluster/addon"
	"slipway/internal/node/kubenode"
	"slipway/internal/node/protocol"
)

// Status is how a cluster is.
type Status struct {
	Name       string            `json:"name"`
	Provider   string            `json:"provider"`
	Kubernetes string            `json:"kubernetes"`
	Endpoint   string            `json:"endpoint"`
	APIReady   bool              `json:"apiReady"`
	Nodes      []NodeStatus      `json:"nodes"`
	Etcd       []protocol.Member `json:"etcd"`
	// DNS is nil, and Addons empty, while the API is down.
	DNS      *addon.DNS    `json:"dns,omitempty"`
	Addons   []AddonStatus `json:"addons"`
	Warnings []string      `json:"warnings"`
}

// NodeStatus is how one node is.
type NodeStatus struct {
	Name  string `json:"name"`
	Pool  string `json:"pool"`
	Ready bool   `json:"ready"`
	// State is running, changing, joining, stopped or unreachable.
	State      string `json:"state"`
	Revision   string `json:"revision"`
	Address    string `json:"address"`
	Kubernetes string `json:"kubernetes"`
	// CertificatesExpire is when the first of them does, unless it is renewed.
	CertificatesExpire time.Time `json:"certificatesExpire,omitzero"`
	LastBackup         time.Time `json:"lastBackup,omitzero"`
	// LastChange is the outcome of the last order, and Message its cause.
	LastChange protocol.Phase `json:"lastChange,omitempty"`
	Message    string         `json:"message,omitempty"`
}

// Status looks at the cluster.
func (c *Cluster) Status(ctx context.Context) (*Status, error) {
	o, err := c.observe(ctx)
	if err != nil {
		return nil, err
	}
	status := &Status{Name: c.Name(), Provider: c.applied.Provider.Name(), Kubernetes: c.record.Kubernetes.String(), Endpoint: "https://" + c.provider.Endpoint(),
		APIReady: o.apiDown == nil, Nodes: []NodeStatus{}, Etcd: []protocol.Member{}, Addons: []AddonStatus{}, Warnings: []string{}}
	for _, n := range o.nodes {
		status.Nodes = append(status.Nodes, n.status())
		status.Warnings = append(status.Warnings, n.warnings()...)
	}
	if members, _, err := c.etcdMembers(ctx, o.controlPlane()); err == nil {
		status.Etcd = members
	}
	if c.record.Unfinished {
		status.Warnings = append(status.Warnings, "the last apply did not finish; run slipway apply")
	}
	if status.APIReady {
		status.Warnings = append(status.Warnings, c.signInWarnings(ctx)...)
		if err := c.lookAtAddons(ctx, status); err != nil {
			status.Warnings = append(status.Warnings, "DNS and the add-ons cannot be read: "+err.Error())
		}
	}
	return status, nil
}

func (n *node) status() NodeStatus {
	status := NodeStatus{Name: n.Name, Pool: n.Pool, Address: n.Address, State: "running", Revision: n.seen.Revision.ID, Kubernetes: n.seen.Revision.Kubernetes,
		Ready: n.Running && kubenode.IsReady(n.object), CertificatesExpire: n.seen.Expiry, LastBackup: n.seen.LastBackup,
		LastChange: n.seen.Report.Phase, Message: n.seen.Report.Message}
	switch {
	case !n.Running:
		status.State = "stopped"
	case n.unreachable != nil:
		status.State, status.Message = "unreachable", n.unreachable.Error()
		status.Revision = kubenode.Annotation[protocol.Report](n.object, protocol.ReportAnnotation).Revision
	case !n.isMember():
		status.State = "joining"
	case n.seen.Report.Phase == protocol.Working:
		status.State = "changing"
	}
	// The API goes on calling a node Ready for a while after it has gone down.
	if status.Ready && n.unreachable == nil {
		status.Ready = n.object.Status.NodeInfo.BootID == n.seen.BootID
	}
	return status
}

func (n *node) warnings() []string {
	var warnings []string
	if n.seen.Boot.Phase == protocol.Failed {
		warnings = append(warnings, fmt.Sprintf("%s did not finish booting: %s", n.Name, n.seen.Boot.Message))
	}
	if cause := n.seen.BackupCopyError; cause != "" {
		warnings = append(warnings, fmt.Sprintf("%s failed to copy its last backup to S3, and will try again: %s", n.Name, cause))
	}
	if !n.isMember() || n.seen.Report.Phase == protocol.Working {
		return warnings
	}
	if edited := slices.Sorted(maps.Keys(n.seen.Facts.Edited)); edited != nil {
		warnings = append(warnings, fmt.Sprintf("%s has files that were edited by hand: %s", n.Name, strings.Join(edited, ", ")))
	}
	if strayed := n.seen.Facts.Drifted; strayed != nil {
		warnings = append(warnings, fmt.Sprintf("%s has units that are not as declared: %s", n.Name, strings.Join(strayed, ", ")))
	}
	return warnings
}
