package resolve

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/config/chart"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/kubeobj"
)

// objectsOf returns those of an add-on that is no chart: what read does, or in a rollback what it did then.
func (r *resolver) objectsOf(addon spec.Addon, read func(spec.Addon) []Manifest) (manifests []Manifest) {
	if r.recorder.replay == nil {
		manifests = withoutIdleHooks(read(addon), r.problems)
	} else {
		manifests = r.replayObjects(addon.Name)
	}
	for _, m := range manifests {
		object, _ := json.Marshal(r.recorder.withDigests(m.Object).Object) // Plain data.
		r.recorder.Objects[addon.Name] = append(r.recorder.Objects[addon.Name], RecordedObject{At: m.At.Position(), Object: object})
		r.recorder.content = append(r.recorder.content, json.RawMessage(object))
	}
	return manifests
}

func isSecret(object *unstructured.Unstructured) bool {
	return object.GetKind() == "Secret" && object.GetAPIVersion() == "v1"
}

// withDigests returns a Secret without its values, and any other object as it is.
func (r *Recorder) withDigests(object *unstructured.Unstructured) *unstructured.Unstructured {
	if !isSecret(object) {
		return object
	}
	digests := map[string]any{}
	for _, field := range []string{"data", "stringData"} {
		entries, _ := object.Object[field].(map[string]any)
		for key, entry := range entries {
			value := []byte(fmt.Sprint(entry))
			if field == "data" {
				value, _ = base64.StdEncoding.DecodeString(string(value)) // Else the API refuses it.
			}
			digests[key], r.secrets = r.digest(value), append(r.secrets, string(value))
		}
	}
	object = object.DeepCopy()
	object.Object["data"] = digests
	unstructured.RemoveNestedField(object.Object, "stringData")
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", core.LastAppliedConfigAnnotation) // It repeats the values.
	return object
}

func (r *resolver) replayObjects(addon string) (manifests []Manifest) {
	for _, recorded := range r.recorder.replay.Objects[addon] {
		m := Manifest{Addon: addon, At: problem.Start(recorded.At), Object: &unstructured.Unstructured{}}
		if err := json.Unmarshal(recorded.Object, m.Object); err != nil {
			r.problems.Errorf(m.At, "the recorded object is damaged: %v", err)
			continue
		}
		if isSecret(m.Object) {
			r.refill(m)
		}
		manifests = append(manifests, m)
	}
	return manifests
}

// refill gives a recorded Secret the values of its namesake in the input, else in the cluster.
func (r *resolver) refill(m Manifest) {
	digests, _ := m.Object.Object["data"].(map[string]any)
	if len(digests) == 0 {
		delete(m.Object.Object, "data")
		return
	}
	in := func(fallback string) spec.ObjectKey {
		return spec.ObjectKey{Secret: true, ObjectRef: spec.ObjectRef{Name: m.Object.GetName(), Namespace: cmp.Or(m.Object.GetNamespace(), fallback)}}
	}
	values, isGiven := r.input.Objects[in(spec.DefaultNamespace)]
	if !isGiven {
		values, _ = r.outside.Object(r.ctx, in(meta.NamespaceDefault)) // A missing key says what to do.
	}
	for _, key := range slices.Sorted(maps.Keys(digests)) {
		value, isThere := values[key]
		if !isThere {
			r.problems.Errorf(m.At, "the key %s of %s is out of reach, as history holds no secret; give the Secret with -f", key, kubeobj.Describe(m.Object))
		} else if r.recorder.digest(value) != digests[key] {
			r.problems.Warnf(m.At, "the key %s of %s has changed since then, and the rollback takes its present value", key, kubeobj.Describe(m.Object))
		}
		digests[key] = base64.StdEncoding.EncodeToString(value)
	}
}

// localChart is where one lies, and the digest of its files.
type localChart struct{ path, digest string }

// localChart finds an add-on's chart. In a rollback it puts the recorded one into scratch.
func (r *Recorder) localChart(addon spec.Addon, scratch string) (localChart, error) {
	if r.replay != nil {
		recorded, isThere := r.replay.Charts[addon.Name]
		if !isThere {
			return localChart{}, fmt.Errorf("the chart %s was not recorded", addon.Helm.Chart)
		}
		r.Charts[addon.Name], r.content = recorded, append(r.content, recorded.Digest)
		path := filepath.Join(scratch, "chart.tgz")
		return localChart{path, recorded.Digest}, os.WriteFile(path, recorded.Archive, 0o600)
	}
	written := spec.LocalPath(addon.Helm.At.Field("chart"), addon.Helm.Chart)
	path, _ := filepath.Abs(written) // helm would take a relative one for REPO/NAME.
	if _, err := os.Stat(path); err != nil {
		return localChart{}, fmt.Errorf("there is no chart at %s; for one of a repository, add repo and version", written)
	}
	digest, err := chart.Digest(path)
	r.content = append(r.content, digest)
	return localChart{path, digest}, err
}

// keepChart leaves out any file of the chart that is a secret source too.
func (r *Recorder) keepChart(ctx context.Context, addon string, local localChart, scratch string) error {
	if r.replay != nil {
		return nil
	}
	archive, err := chart.Package(ctx, local.path, scratch, func(content []byte) bool { return len(content) > 0 && slices.Contains(r.secrets, string(content)) })
	if err == nil {
		r.Charts[addon] = RecordedChart{Digest: local.digest, Archive: archive}
	}
	return err
}
