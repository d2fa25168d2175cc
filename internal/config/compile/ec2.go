package compile

import (
	"slipway/internal/config/problem"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
)

const credentialProviderDir = paths.ConfigDir + "/credential-providers"

// ecrLogin makes the agent kubelet's plugin for ECR, and returns kubelet's flags for that.
func (b *builder) ecrLogin() string {
	if b.cluster.Provider.AWS == nil {
		return ""
	}
	b.add(problem.Place{}, revision.File{Path: credentialProviderDir + "/bin/slipway", Link: paths.AgentPath})
	b.addOwn(credentialProviderDir+"/config.yaml", toYAML(fields{"apiVersion": "kubelet.config.k8s.io/v1", "kind": "CredentialProviderConfig", "providers": []fields{{
		"name": "slipway", "args": []string{"agent", "ecr-credentials"}, "apiVersion": "credentialprovider.kubelet.k8s.io/v1", "defaultCacheDuration": "6h",
		"matchImages": []string{"*.dkr.ecr.*.amazonaws.com", "*.dkr.ecr.*.amazonaws.com.cn", "*.dkr.ecr-fips.*.amazonaws.com"}}}}), systemd.KubeletUnit)
	return " --image-credential-provider-bin-dir=" + credentialProviderDir + "/bin --image-credential-provider-config=" + credentialProviderDir + "/config.yaml"
}
