package compile

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
)

// builder gathers one pool's Revision.
type builder struct {
	in       Inputs
	cluster  *spec.ClusterSpec
	node     spec.Node
	images   *Images
	problems *problem.List
	revision *revision.Revision
	shape    map[string]string
	// origins holds where each of the Revision's files was declared; the zero
	// Place for Slipway's own.
	origins []problem.Place
	states  map[string]revision.UnitState
}

func newBuilder(in Inputs, pool spec.Pool, images *Images, problems *problem.List) *builder {
	cluster := &in.Spec.Cluster.Spec
	return &builder{
		in: in, cluster: cluster, node: in.Spec.NodeOf(pool), images: images, problems: problems,
		shape: map[string]string{}, states: map[string]revision.UnitState{},
		revision: &revision.Revision{
			Pool: pool.Name, Kubernetes: in.Kubernetes.String(), Sysctls: map[string]string{}, Hosted: cluster.Provider.EKS != nil,
			Network: revision.Network{PodCIDR: cluster.Kubernetes.PodCIDR, ServiceCIDR: cluster.Kubernetes.ServiceCIDR,
				Managed: cluster.Kubernetes.CNI != "none" && cluster.Provider.EKS == nil, Tunnel: cluster.Provider.AWS != nil},
		},
	}
}

func (b *builder) add(at problem.Place, file revision.File) {
	b.revision.Files = append(b.revision.Files, file)
	b.origins = append(b.origins, at)
}

// addOwn adds a plain file of Slipway's, and names what reads it.
func (b *builder) addOwn(path string, content []byte, readers ...string) {
	file := revision.File{Path: path, Content: content, Mode: 0o644, Restart: readers}
	if slices.Equal(readers, []string{systemd.KubeletUnit}) {
		file.Mode = 0o600 // As the CIS benchmark asks; only root reads them.
	}
	b.add(problem.Place{}, file)
}

// fileOf starts a file from a value. A secret's mode is for its owner alone.
func (b *builder) fileOf(path string, value spec.Value, mode uint32) revision.File {
	file := revision.File{Path: path, Content: value.Data, Mode: mode, Secret: value.Secret}
	if value.Secret {
		file.Mode &= 0o500
	}
	if value.Remote != nil {
		file.Remote = new(*value.Remote)
	}
	switch {
	case value.IgnoreChange && file.Remote != nil:
		file.Stamp, file.Remote.Version = value.Origin, ""
	case value.IgnoreChange:
		file.Stamp = value.Origin
	case file.Remote != nil:
		file.Stamp = value.Origin + " version " + file.Remote.Version
	case value.Secret:
		mac := hmac.New(sha256.New, []byte(b.in.DigestKey))
		mac.Write(value.Data)
		file.Stamp = hex.EncodeToString(mac.Sum(nil)[:16])
	}
	return file
}

func (b *builder) finish(pool spec.Pool) {
	for name, state := range b.states {
		b.revision.Units = append(b.revision.Units, revision.Unit{Name: name, State: state})
	}
	b.revision.Seal()
	size := 0
	for _, file := range b.revision.Files {
		size += len(file.Content)
	}
	// Most Revisions are far too small to be worth compressing for this check.
	if size < revision.MaxPayloadBytes/2 {
		return
	}
	if packed, _ := b.revision.Pack(); len(packed) > revision.MaxPayloadBytes {
		largest := slices.MaxFunc(b.revision.Files, func(a, b revision.File) int { return len(a.Content) - len(b.Content) })
		b.problems.Errorf(pool.At, "the files of pool %s are %d KiB compressed, above the limit of %d KiB; the largest is %s; fetch it with a hook",
			pool.Name, len(packed)>>10, revision.MaxPayloadBytes>>10, largest.Path)
	}
}
