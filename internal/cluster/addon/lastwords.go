package addon

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"time"
	"unicode"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/node/kubeobj"
)

const (
	mostLines = 10
	// shortestSecret keeps a value such as "1" from blanking out a whole log.
	shortestSecret = 4
)

// logTail returns what the pod at fault wrote last, or else the last warning about it or its workload.
func (u *Update) logTail(ctx context.Context, o *watched) []string {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	var words string
	kind, name := o.Object.GetKind(), o.Object.GetName()
	if pod := cmp.Or(worstOf(o.pods), o.restarted); pod != nil {
		kind, name = kubeobj.PodKind, pod.Name
		words = u.outputOf(ctx, *pod)
	}
	if words == "" {
		words = u.lastWarning(ctx, kind, o.Object.GetNamespace(), name)
	}
	if words == "" {
		return nil
	}
	secrets, err := u.secretValues(ctx, o.Object.GetNamespace())
	if err != nil {
		return []string{"Its output is withheld, as the Secrets to hide in it cannot be read."}
	}
	for _, secret := range secrets {
		words = strings.ReplaceAll(words, secret, "[secret]")
	}
	lines := strings.Split(strings.Map(printable, words), "\n")
	return lines[max(0, len(lines)-mostLines):]
}

// printable keeps a pod from driving the operator's terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' {
		return -1
	}
	return r
}

func (u *Update) outputOf(ctx context.Context, pod core.Pod) string {
	for _, container := range containersOf(pod) {
		failure := lastFailure(container)
		if failure == nil {
			continue
		}
		options := &core.PodLogOptions{Container: container.Name, Previous: container.State.Terminated == nil, TailLines: new(int64(mostLines))}
		log, err := u.API.Log(ctx, pod.Namespace, pod.Name, options)
		if err != nil || strings.HasPrefix(log, "unable to retrieve container logs") { // kubelet sends that as if it were the log.
			log = ""
		}
		return strings.TrimSpace(strings.TrimSpace(log) + "\n" + failure.Message)
	}
	return ""
}

func (u *Update) lastWarning(ctx context.Context, kind, namespace, name string) string {
	options := meta.ListOptions{FieldSelector: "type=Warning,involvedObject.kind=" + kind + ",involvedObject.name=" + name}
	events, err := list[core.Event](ctx, u.API, "v1", "Event", namespace, options)
	if err != nil || len(events) == 0 {
		return ""
	}
	last := slices.MaxFunc(events, func(a, b core.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	return strings.TrimSpace(last.Reason + ": " + last.Message)
}

// secretValues lists each line of the Secrets that a pod of the namespace can have read, the longest first.
func (u *Update) secretValues(ctx context.Context, namespace string) ([]string, error) {
	secrets, err := u.API.List(ctx, "v1", "Secret", namespace, meta.ListOptions{})
	for _, it := range u.items {
		if it.before != nil && kubeobj.KindOf(it.before) == "Secret" {
			secrets = append(secrets, *it.before)
		}
	}
	var values []string
	for _, secret := range secrets {
		data, _, _ := unstructured.NestedStringMap(secret.Object, "data")
		for _, encoded := range data {
			decoded, _ := base64.StdEncoding.DecodeString(encoded) // The API server encoded it.
			for line := range strings.Lines(encoded + "\n" + string(decoded)) {
				values = append(values, strings.TrimSpace(line))
			}
		}
	}
	values = slices.DeleteFunc(values, func(value string) bool { return len(value) < shortestSecret })
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	return values, err
}
