package compile

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/spec"
	"slipway/internal/config/userdata"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/shape"
)

// localUserDataLimit is what fits, in base64, into one variable of a container.
const localUserDataLimit = 90 << 10

// userData returns the pool's cloud-init parts.
func (b *builder) userData() (parts []userdata.Part) {
	if b.cluster.Provider.Cloud() != nil {
		parts = append(parts, userdata.Stub(b.in.Spec.Cluster.Folder(), b.revision.Pool))
	}
	var identities []string
	for _, part := range b.node.UserData {
		file := b.fileOf(path.Join(paths.ConfigDir, "user-data", part.Name), part.Value, 0o500)
		if part.Value.Secret {
			if bytes.HasPrefix(part.Value.Data, []byte("#cloud-config")) {
				b.problems.Errorf(part.At, "a %s part from a secret would put it in user data; only %s can be secret", spec.CloudConfig, spec.ShellScript)
			}
			hook := revision.Hook{Name: "user-data/" + part.Name, Stage: revision.BeforeJoin, Run: revision.FirstBoot, Script: file.Path,
				Timeout: defaultHookTimeout}
			b.addHook(part.At, hook, []revision.File{file})
			// Rotating a secret must replace no node, so only its source counts.
			identities = append(identities, part.Name+part.Value.Origin)
			continue
		}
		if b.cluster.Provider.SSH != nil {
			b.problems.Errorf(part.At, "ssh hosts have booted already, so cloud-init would not read it; use hooks and files")
		}
		identities = append(identities, part.Type+file.Identity())
		b.checkPart(&part)
		parts = append(parts, userdata.Part{Name: part.Name, Type: part.Type, Body: part.Value.Data})
	}
	if identities != nil {
		b.shape[shape.UserData] = revision.Hash(identities)
	}
	return parts
}

// pack returns what a machine of the pool gets as its user data.
func (b *builder) pack(pool spec.Pool, parts []userdata.Part) []byte {
	if parts == nil {
		return nil
	}
	pack, limit, form := userdata.ForEC2, userdata.EC2Limit, " after compression"
	switch {
	case b.cluster.Provider.Cloud() == nil:
		pack, limit, form = userdata.Archive, localUserDataLimit, ""
	case pool.HasKarpenter():
		pack = func(parts []userdata.Part) []byte { return b.packForKarpenter(pool, parts) }
		form = ", which Karpenter does not compress"
	}
	packed := pack(parts)
	size := len(packed)
	if b.revision.Hosted {
		joining := func(cluster userdata.EKS) userdata.Part { return userdata.NodeConfig(cluster, b.marks(pool)) }
		cluster := userdata.PlaceholderEKS(b.in.Spec.Cluster.Metadata.Name, b.revision.Network.ServiceCIDR)
		large := cluster
		large.CA = asLargeAsACA()
		if pool.HasKarpenter() { // Karpenter adds the NodeConfig itself, but that counts towards the limit too.
			size += len(userdata.Archive([]userdata.Part{joining(large)}))
		} else {
			packed, size = pack(append(slices.Clip(parts), joining(cluster))), len(pack(append(slices.Clip(parts), joining(large))))
		}
	}
	if size > limit {
		var names []string
		for _, part := range parts {
			names = append(names, fmt.Sprintf("%s (%d)", part.Name, len(part.Body)))
		}
		b.problems.Errorf(pool.At, "the user data of pool %s is %d bytes%s, above the limit of %d; its parts are %s; move large ones to files or hooks",
			pool.Name, size, form, limit, strings.Join(names, ", "))
	}
	return packed
}

// asLargeAsACA compresses no better than a certificate does.
func asLargeAsACA() (noise []byte) {
	for len(noise) < 1300 {
		block := sha256.Sum256(noise)
		noise = append(noise, block[:]...)
	}
	return noise
}

// checkPart also gives a part that names no type the one that its first line shows.
func (b *builder) checkPart(part *spec.UserData) {
	data := part.Value.Data
	if part.Type == "" {
		part.Type = spec.ShellScript
		if bytes.HasPrefix(data, []byte("#cloud-config")) {
			part.Type = spec.CloudConfig
		}
	}
	switch {
	case part.Name == userdata.StubName:
		b.problems.Errorf(part.At.Field("name"), "is that of Slipway's own part; choose another")
	case !part.Value.Known:
	case part.Type == spec.ShellScript && !bytes.HasPrefix(data, []byte("#!")):
		b.problems.Errorf(part.At, "cloud-init runs no script without a #! line; add one, or set type")
	case part.Type == spec.CloudConfig:
		for _, doc := range document.Parse(contentName(part.Value, part.At), data, b.problems) {
			doc.Decode(&fields{}, b.problems)
		}
	}
}
