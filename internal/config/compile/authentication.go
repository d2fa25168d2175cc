package compile

import (
	"cmp"
	"path"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/iam"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/pki"
)

const (
	authenticatorDir = paths.ConfigDir + "/" + versions.Authenticator
	authenticatorPKI = paths.PKIDir + "/authenticator"
	// MappingFile is where the file backends' mappings lie on the control plane.
	MappingFile      = authenticatorDir + "/mappings.json"
	tokenWebhookFlag = "authentication-token-webhook-config-file"
)

// signIn runs the authenticator beside the API server, from files alone, so
// that both come back from a reboot with nothing else up.
func (b *builder) signIn(apiServer *pod) {
	signIn := b.cluster.Authentication.AWS
	if signIn == nil {
		return
	}
	b.refuseSecondWebhook(apiServer.declared)
	for _, mapping := range signIn.IdentityMappings {
		if partition := partitionOf(signIn); !strings.HasPrefix(mapping.ARN, "arn:"+partition+":") {
			b.problems.Errorf(mapping.At.Field("arn"), "is not in the partition %s, and a cluster takes tokens of only one; check it and region", partition)
		}
	}
	webhook := path.Join(componentDir(versions.APIServer), "slipway-iam.kubeconfig")
	b.add(problem.Place{}, revision.File{Path: webhook, Mode: 0o400, Restart: []string{versions.APIServer},
		Content: pki.FileKubeconfig("https://127.0.0.1:21362/authenticate", clusterCA, "", "")})
	apiServer.mountOwnDir()
	apiServer.args[tokenWebhookFlag] = []string{webhook}
	// With the API server's own cache of 10 s, a removed mapping works for 20 s at most.
	apiServer.args["authentication-token-webhook-cache-ttl"] = []string{"10s"}

	server := fields{"stateDir": authenticatorPKI, "kubeconfigPregenerated": true, "kubeconfig": authenticatorDir + "/kubeconfig",
		"partition": partitionOf(signIn)}
	var modes []string
	for _, backend := range signIn.Backends() {
		if iam.IsFile(backend.Name) {
			// MountedFile is served this way too, since upstream's own never reloads.
			backend.Name, server["dynamicfilepath"] = iam.DynamicFile, MappingFile
			b.addOwn(MappingFile, iam.FormatFile(backend.Mappings))
		}
		modes = append(modes, backend.Name)
	}
	server["backendMode"] = modes
	b.addOwn(authenticatorDir+"/config.yaml", toYAML(fields{"clusterID": signIn.ClusterID, "server": server}), versions.Authenticator)
	b.addKubeconfig(authenticatorDir+"/kubeconfig", protocol.APIAddress, authenticatorPKI+"/client.crt", authenticatorPKI+"/client.key", versions.Authenticator)
	image := b.images.Resolve(cmp.Or(signIn.Image, versions.AuthenticatorImage), signIn.At.Field("image"))
	b.revision.Images = append(b.revision.Images, image)
	b.revision.Components = append(b.revision.Components, revision.Component{Name: versions.Authenticator, Image: image,
		Pod: string(toYAML(b.authenticatorPod(image))), HealthURL: "https://127.0.0.1:21362/healthz"})
}

func (b *builder) refuseSecondWebhook(declared *spec.Component) {
	const message = "the API server takes one token webhook, and authentication.aws is one; keep one"
	if _, isSet := declared.Args[tokenWebhookFlag]; isSet {
		b.problems.Errorf(declared.At.Field("args").Field(tokenWebhookFlag), message)
	}
	if i := slices.IndexFunc(declared.Files, func(f spec.ComponentFile) bool { return f.Flag == tokenWebhookFlag }); i >= 0 {
		b.problems.Errorf(declared.Files[i].At.Field("flag"), message)
	}
}

func partitionOf(signIn *spec.AWSSignIn) string {
	if signIn.Region != "" || len(signIn.IdentityMappings) == 0 {
		return awsname.Partition(signIn.Region)
	}
	partition, _, _ := strings.Cut(strings.TrimPrefix(signIn.IdentityMappings[0].ARN, "arn:"), ":")
	return partition
}

func (b *builder) authenticatorPod(image string) core.Pod {
	container := core.Container{
		Name: versions.Authenticator, Image: image, Args: []string{"server", "--config=" + authenticatorDir + "/config.yaml"},
		Env: append(b.envList(), core.EnvVar{Name: "AWS_EC2_METADATA_DISABLED", Value: "true"}),
		Resources: core.ResourceRequirements{Requests: core.ResourceList{core.ResourceCPU: resource.MustParse("10m"),
			core.ResourceMemory: resource.MustParse("30Mi")}},
		// It is root only to read its own key.
		SecurityContext: &core.SecurityContext{RunAsUser: new(int64(0)), ReadOnlyRootFilesystem: new(true), AllowPrivilegeEscalation: new(false),
			Capabilities: &core.Capabilities{Drop: []core.Capability{"ALL"}}},
	}
	var volumes []core.Volume
	for _, mounted := range [][2]string{{"config", authenticatorDir}, {"pki", authenticatorPKI}, {"cluster-ca", clusterCA}, {"trusted-cas", "/etc/ssl/certs"}} {
		volumes = append(volumes, core.Volume{Name: mounted[0], VolumeSource: core.VolumeSource{HostPath: &core.HostPathVolumeSource{Path: mounted[1]}}})
		container.VolumeMounts = append(container.VolumeMounts, core.VolumeMount{Name: mounted[0], MountPath: mounted[1], ReadOnly: true})
	}
	return core.Pod{
		TypeMeta: meta.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: meta.ObjectMeta{Name: versions.Authenticator, Namespace: meta.NamespaceSystem,
			Labels: map[string]string{"component": versions.Authenticator, "tier": "control-plane"}},
		Spec: core.PodSpec{HostNetwork: true, PriorityClassName: "system-node-critical", Containers: []core.Container{container}, Volumes: volumes},
	}
}
