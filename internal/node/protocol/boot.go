package protocol

import (
	"time"

	"slipway/internal/node/kubeobj"
)

// Boot is what a new node of a pool is to become. It holds no secret.
type Boot struct {
	Format     int    `json:"format"`
	Cluster    string `json:"cluster"`
	ClusterUID string `json:"clusterUID"`
	Pool       string `json:"pool"`
	// LoginKey is the public key with which the CLI logs in as root.
	LoginKey string        `json:"loginKey"`
	Revision string        `json:"revision"`
	Marks    kubeobj.Marks `json:"marks"`
	// OrderKey is the key by which the node verifies orders.
	OrderKey PublicKey `json:"orderKey,omitempty"`
	// Agent is the digest of the agent among the Files, and Protocol the Number that it speaks.
	Agent    string      `json:"agent"`
	Protocol string      `json:"protocol,omitempty"`
	Files    []StoreFile `json:"files"`
	// CA and ControlPlane lead to the join service. EKS has none.
	CA           []byte   `json:"ca,omitempty"`
	ControlPlane []string `json:"controlPlane,omitempty"`
	// Hosted marks a node of EKS, whose kubelet nodeadm starts.
	Hosted bool `json:"hosted,omitempty"`
	// Karpenter marks a node that must wait, tainted, for Karpenter to adopt it.
	Karpenter bool `json:"karpenter,omitempty"`
	// Profile and Role are set if the pool has an instance profile that Slipway did not make.
	Profile string `json:"profile,omitempty"`
	Role    string `json:"role,omitempty"`
	// RepairAfter is how long a node may be NotReady before its group replaces it; 0 for ever.
	RepairAfter time.Duration `json:"repairAfter,omitempty"`
}

// StoreFile is a program or an image for a node's store.
type StoreFile struct {
	Path       string `json:"path"`
	SHA256     string `json:"sha256"`
	Executable bool   `json:"executable,omitempty"`
}
