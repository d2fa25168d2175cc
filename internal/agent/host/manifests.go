package host

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"slipway/internal/agent/cri"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/sys/process"
)

// addManifests makes the static pods that the Revision did not inherit.
func (m *Machine) addManifests(ctx context.Context, r *revision.Revision) error {
	manifests := make([]revision.File, len(r.Components))
	group, ctx := errgroup.WithContext(ctx)
	for i, component := range r.Components {
		if _, inherited := r.File(paths.ManifestPath(component.Name)); inherited {
			continue
		}
		group.Go(func() error {
			content, err := m.manifest(ctx, r, component)
			manifests[i] = revision.File{Path: paths.ManifestPath(component.Name), Content: content, Mode: 0o600, Restart: []string{component.Name},
				Generated: true}
			return err
		})
	}
	err := group.Wait()
	r.Files = append(r.Files, slices.DeleteFunc(manifests, func(f revision.File) bool { return f.Path == "" })...)
	return err
}

func (m *Machine) manifest(ctx context.Context, r *revision.Revision, component revision.Component) ([]byte, error) {
	text := []byte(component.Pod)
	if component.KubeadmConfig != "" {
		var err error
		if text, err = m.kubeadmManifest(ctx, r, component); err != nil {
			return nil, fmt.Errorf("cannot make the manifest of %s: %w", component.Name, err)
		}
	}
	var pod core.Pod
	if err := yaml.Unmarshal(text, &pod); err != nil || len(pod.Spec.Containers) == 0 {
		return nil, fmt.Errorf("the manifest of %s is no pod: %w", component.Name, err)
	}
	meta.SetMetaDataAnnotation(&pod.ObjectMeta, cri.DigestAnnotation, r.ComponentDigest(component.Name))
	container := &pod.Spec.Containers[0]
	container.Image = component.Image
	settings, err := r.Settings(component.Name)
	if err != nil {
		return nil, err
	}
	container.Command = withKeyFlags(inDeclaredOrder(container.Command, settings), r, component.Name)
	if probe := container.StartupProbe; probe != nil {
		// The same patience as kubeadm's, but a pod that is up is seen at once.
		probe.InitialDelaySeconds, probe.PeriodSeconds, probe.FailureThreshold = 0, 1, 250
	}
	if component.Name == versions.Etcd {
		container.Command = withInitialCluster(container.Command, m.onlyMember(), "existing") // See SeedEtcd.
	}
	return yaml.Marshal(pod)
}

// inDeclaredOrder undoes kubeadm's sorting of a repeated flag's values. Their
// order has meaning: the first service-account-issuer is the one that signs.
func inDeclaredOrder(command []string, settings revision.Settings) []string {
	var ordered []string
	done := map[string]bool{}
	for _, arg := range command {
		flag, _, _ := strings.Cut(arg, "=")
		values := settings.Values(strings.TrimPrefix(flag, "--"))
		if len(values) < 2 {
			ordered = append(ordered, arg)
		} else if !done[flag] {
			done[flag] = true
			for _, value := range values {
				ordered = append(ordered, flag+"="+value)
			}
		}
	}
	return ordered
}

func (m *Machine) kubeadmManifest(ctx context.Context, r *revision.Revision, component revision.Component) ([]byte, error) {
	phase := []string{"control-plane", strings.TrimPrefix(component.Name, "kube-")}
	if component.Name == versions.Etcd {
		phase = []string{"etcd", "local"}
	}
	staging, err := os.MkdirTemp("/run", "slipway-kubeadm-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(staging)
	config, _ := r.File(component.KubeadmConfig)
	if _, err := m.kubeadm(ctx, r.Kubernetes, config.Content, staging, append(phase, "--dry-run")...); err != nil {
		return nil, err
	}
	// Some versions make a directory of their own in the one that they are given.
	if nested, _ := filepath.Glob(filepath.Join(staging, "*", component.Name+".yaml")); len(nested) == 1 {
		return os.ReadFile(nested[0])
	}
	return os.ReadFile(filepath.Join(staging, component.Name+".yaml"))
}

// CoreAddons returns the objects of cluster DNS and kube-proxy, as the given
// version of kubeadm makes them.
func (m *Machine) CoreAddons(ctx context.Context, version string, config []byte) ([]byte, error) {
	var objects []byte
	for _, addon := range []string{versions.KubeProxy, versions.CoreDNS} {
		printed, err := m.kubeadm(ctx, version, config, "", "addon", addon, "--print-manifest")
		if err != nil {
			return nil, err
		}
		objects = append(append(objects, "\n---\n"...), printed...)
	}
	return objects, nil
}

// kubeadm runs one phase that changes nothing outside staging.
func (m *Machine) kubeadm(ctx context.Context, version string, config []byte, staging string, phase ...string) ([]byte, error) {
	own, err := yaml.Marshal(map[string]any{
		"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "InitConfiguration",
		"localAPIEndpoint": map[string]any{"advertiseAddress": m.Identity.Address},
		"nodeRegistration": map[string]any{"name": m.Identity.Name, "criSocket": "unix://" + paths.ContainerdSocket},
	})
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, paths.BinaryPath(version, "kubeadm"),
		slices.Concat([]string{"init", "phase"}, phase, []string{"--config", "/dev/stdin"})...)
	command.Stdin = strings.NewReader(string(own) + "---\n" + string(config))
	command.Env = []string{"KUBEADM_INIT_DRYRUN_DIR=" + staging}
	return process.Run(command)
}
