package compile_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/revision"
)

// report is fields of a Cluster's spec, and all that is said about them.
type report struct{ name, fields, want string }

func expectReports(t *testing.T, reports []report) {
	t.Helper()
	for _, c := range reports {
		t.Run(c.name, func(t *testing.T) {
			input, problems := compiletest.Load(t, c.fields)
			compiletest.Finish(t, input, nil, problems)
			problemtest.Expect(t, problems, c.want)
		})
	}
}

func controlPlane(t *testing.T, fields string) *revision.Revision {
	t.Helper()
	return compiletest.Compile(t, fields).Pools[0].Revision
}

func fileAt(t *testing.T, r *revision.Revision, path string) revision.File {
	t.Helper()
	file, ok := r.File(path)
	if !ok {
		t.Fatalf("pool %s has no file %s", r.Pool, path)
	}
	return file
}

func decodeFile(t *testing.T, r *revision.Revision, path string, target any) {
	t.Helper()
	if err := yaml.Unmarshal(fileAt(t, r, path).Content, target); err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// work sums up what a node that is at old would do to reach next.
func work(old, next *revision.Revision) string {
	facts := revision.Facts{Joined: true, HooksRun: map[string][]string{}}
	for _, hook := range old.Hooks {
		facts.HooksRun[hook.Name] = []string{hook.Digest}
	}
	change := revision.Diff(old, next.Inherit(old), facts)
	if change.IsEmpty() {
		return "nothing"
	}
	return fmt.Sprintf("%d files, %d hooks, restart %v, reboot %t", len(change.Files), len(change.Hooks), change.Restart, change.Reboot)
}

// kubeadmPod is the part of kubeadm's config that makes one component's pod.
type kubeadmPod struct {
	ExtraArgs    []struct{ Name, Value string }
	ExtraVolumes []kubeadmVolume
}

type kubeadmVolume struct {
	HostPath, MountPath, PathType string
	ReadOnly                      bool
}

func apiServerOf(t *testing.T, r *revision.Revision) kubeadmPod {
	t.Helper()
	var config struct{ APIServer kubeadmPod }
	component, _ := r.Component("kube-apiserver")
	decodeFile(t, r, component.KubeadmConfig, &config)
	return config.APIServer
}

func (p kubeadmPod) flag(name string) []string {
	var values []string
	for _, arg := range p.ExtraArgs {
		if arg.Name == name {
			values = append(values, arg.Value)
		}
	}
	return values
}
