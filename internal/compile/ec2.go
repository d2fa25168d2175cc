package compile

import (
	"bytes"
	"slices"
	"strings"

	"slipway/internal/problem"
	"slipway/internal/revision"
	"slipway/internal/spec"
)

const credentialProviderDir = revision.ConfigDir + "/credential-providers"

// ecrLogin makes the agent kubelet's plugin for ECR, and returns kubelet's flags for that.
func (b *builder) ecrLogin() string {
	if b.cluster.Provider.AWS == nil {
		return ""
	}
	b.add(problem.Place{}, revision.File{Path: credentialProviderDir + "/bin/slipway", Link: revision.AgentPath})
	b.addOwn(credentialProviderDir+"/config.yaml", toYAML(fields{"apiVersion": "kubelet.config.k8s.io/v1", "kind": "CredentialProviderConfig", "providers": []fields{{
		"name": "slipway", "args": []string{"agent", "ecr-credentials"}, "apiVersion": "credentialprovider.kubelet.k8s.io/v1", "defaultCacheDuration": "6h",
		"matchImages": []string{"*.dkr.ecr.*.amazonaws.com", "*.dkr.ecr.*.amazonaws.com.cn", "*.dkr.ecr-fips.*.amazonaws.com"}}}}), revision.KubeletUnit)
	return " --image-credential-provider-bin-dir=" + credentialProviderDir + "/bin --image-credential-provider-config=" + credentialProviderDir + "/config.yaml"
}

// hostedKubelet adds to the kubelet that nodeadm sets up.
func (b *builder) hostedKubelet() {
	b.add(problem.Place{}, revision.Gate())
	if len(b.node.Kubelet) > 0 {
		config := spec.MergeFields(fields{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}, b.node.Kubelet)
		b.addOwn("/etc/kubernetes/kubelet/config.json.d/90-slipway.conf", toJSON(config), revision.KubeletUnit)
	}
}

// checkIsolation refuses what an isolated node could never fetch.
func (b *builder) checkIsolation(pool spec.Pool) {
	cloud := b.cluster.Provider.Cloud()
	if cloud == nil || cloud.Network.Topology != spec.Isolated || cloud.Network.SkipEndpoints {
		return
	}
	for i, file := range b.revision.Files {
		if file.Remote != nil && file.Remote.Region != cloud.Region {
			b.problems.Errorf(b.origins[i], "comes from %s, but an isolated node reaches only %s; replicate the value there", file.Remote.Region, cloud.Region)
		}
	}
	// Amazon Linux has its packages in S3, and a user's own image may have a mirror.
	hasMirror := b.revision.Hosted || strings.HasPrefix(pool.Image, "ami-") || b.node.Proxy != nil ||
		slices.ContainsFunc(b.node.Files, func(f spec.File) bool { return revision.Within(f.Path, "/etc/apt") }) ||
		slices.ContainsFunc(b.node.UserData, func(part spec.UserData) bool { return bytes.Contains(part.Value.Data, []byte("\napt:")) })
	if len(b.revision.Packages) > 0 && !hasMirror {
		b.problems.Errorf(pool.At, "pool %s needs the packages %s, but isolated nodes reach no package mirror; name yours in a file under /etc/apt, or set proxy",
			pool.Name, strings.Join(slices.Compact(slices.Sorted(slices.Values(b.revision.Packages))), ", "))
	}
}
