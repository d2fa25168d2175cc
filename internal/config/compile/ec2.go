package compile

import (
	"slices"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/pki"
)

const credentialProviderDir = paths.ConfigDir + "/credential-providers"

// ecrLogin makes the agent kubelet's plugin for ECR, and returns kubelet's flags for that.
func (b *builder) ecrLogin() string {
	if b.cluster.Provider.AWS == nil {
		return ""
	}
	b.add(problem.Place{}, revision.File{Path: credentialProviderDir + "/bin/slipway", Link: paths.AgentPath})
	b.addOwn(credentialProviderDir+"/config.yaml", toYAML(fields{"apiVersion": "kubelet.config.k8s.io/v1", "kind": "CredentialProviderConfig",
		"providers": []fields{{
			"name": "slipway", "args": []string{"ecr-credentials"}, "apiVersion": "credentialprovider.kubelet.k8s.io/v1", "defaultCacheDuration": "6h",
			"matchImages": []string{"*.dkr.ecr.*.amazonaws.com", "*.dkr.ecr.*.amazonaws.com.cn", "*.dkr.ecr-fips.*.amazonaws.com"}}}}), systemd.KubeletUnit)
	return " --image-credential-provider-bin-dir=" + credentialProviderDir + "/bin --image-credential-provider-config=" + credentialProviderDir + "/config.yaml"
}

// admitReaders gives those who cannot open the keys a login for status and plan. Other providers use the reader's own.
func (b *builder) admitReaders() {
	if b.cluster.Provider.Cloud() != nil && b.cluster.Security.StateKeys != nil {
		b.revision.ReaderKey = pki.AuthorizedKey(pki.FirstReaderKey(b.in.DigestKey))
	}
}

// keepRoutes stops systemd-networkd from dropping the agent's routes whenever it restarts.
func (b *builder) keepRoutes() {
	if b.cluster.Provider.AWS != nil {
		b.addOwn("/etc/systemd/networkd.conf.d/slipway.conf", systemd.Format(systemd.Section("Network", "ManageForeignRoutes", "no")))
	}
}

// serviceAccountIssuers has every cluster on EC2 accept both kubeadm's issuer and the one that AWS knows.
// The first signs. So either can take over while tokens of the other are about, on one member after another.
func (b *builder) serviceAccountIssuers(apiServer *pod) {
	if b.cluster.Provider.AWS == nil || b.cluster.OwnIssuerFlag() != "" {
		return
	}
	folder := b.in.Spec.Cluster.Folder()
	issuers := []string{"https://kubernetes.default.svc." + clusterDomain, folder.IssuerURL()}
	if b.cluster.HasIssuer() {
		slices.Reverse(issuers)
		apiServer.args["service-account-jwks-uri"] = []string{folder.Issuer().URL(awsname.KeysKey)}
	}
	apiServer.args["service-account-issuer"] = issuers
}

// warnOfCloud names what a cluster lacks because of the defaults that it was created with, or a choice in its spec.
func warnOfCloud(cluster *spec.ClusterSpec, problems *problem.List) {
	cloud := cluster.Provider.Cloud()
	if cloud == nil {
		return
	}
	isOpen := len(cloud.Network.APIAccess) == 0 || slices.Contains(cloud.Network.APIAccess, "0.0.0.0/0")
	facesOut := cloud.Network.Topology == spec.Public || (cluster.Provider.AWS != nil && !cluster.IsPrivate())
	if isOpen && facesOut && cloud.Bastion == nil && !cluster.UsesInstanceConnect() {
		problems.Warnf(cloud.At, "leaves sshd open to the world; set sshAccess: instanceConnect, or narrow network.apiAccess")
	}
	for _, pool := range cluster.Pools {
		if pool.HasGPU() && pool.Image == "" && cluster.ImageOf(pool) != spec.AmazonLinuxGPU {
			advice := "name an AMI that has one"
			if cluster.Provider.EKS != nil {
				advice = "set image: " + spec.AmazonLinuxGPU + ", which replaces the nodes"
			}
			problems.Warnf(pool.At.Field("instanceTypes"), "have GPUs, but the image has no driver; %s", advice)
		}
	}
}
