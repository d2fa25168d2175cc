//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// servePodName answers GET /hostname, so that a caller sees which pod it reached.
	servePodName = "exec httpd -f -p 8080 -h /etc"
	storedValue  = "written-before-any-change"
)

// deployment is a Deployment whose pods pass PodSecurity restricted, and tolerate the taint of NoScheduleTaint.
type deployment struct {
	name, app, image, script string
	replicas                 int
	// node pins the pods, to the control plane too. apart puts each on another node.
	node  string
	apart bool
}

func (d deployment) String() string {
	placement := "tolerations: [{key: dedicated, operator: Exists}]"
	if d.node != "" {
		placement = "tolerations: [{key: dedicated, operator: Exists}, {key: node-role.kubernetes.io/control-plane, operator: Exists}]\n" +
			"      nodeSelector: {kubernetes.io/hostname: " + d.node + "}"
	}
	if d.apart {
		placement += "\n      affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: " + d.app + "}}}]}}"
	}
	if d.image == "" {
		d.image = "busybox:stable"
	}
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[3]d
  selector: {matchLabels: {app: %[2]s, deployment: %[1]s}}
  template:
    metadata: {labels: {app: %[2]s, deployment: %[1]s}}
    spec:
      terminationGracePeriodSeconds: 1
      %[4]s
      securityContext: {runAsNonRoot: true, runAsUser: 65534, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: main
          image: %[5]q
          command: [sh, -c, %[6]q]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`, d.name, d.app, d.replicas, placement, d.image, d.script)
}

func serviceFor(name, app string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Service\nmetadata: {name: %s}\n"+
		"spec: {selector: {app: %s}, ports: [{port: 80, targetPort: 8080}]}\n", name, app)
}

// startWorkload puts a web server on each node, behind one Service. Each has a Deployment, since
// a DaemonSet backs off for minutes once its pods have been evicted a few times.
func (b *faultBed) startWorkload(t *testing.T) {
	t.Helper()
	manifests := serviceFor("web", "web")
	for _, node := range b.allNodes() {
		manifests += deployment{name: "web-" + node, app: "web", script: servePodName, replicas: 1, node: b.node(node)}.String()
	}
	check(t, b.create("default", manifests))
	b.kubectl(t, "create", "secret", "generic", "stored", "--from-literal=value="+storedValue)
}

func (b *faultBed) create(namespace, manifests string) error {
	return b.feed(manifests, kubectlBin, "create", "--namespace", namespace, "--validate=false", "-f", "-").err("kubectl create")
}

// runningPods returns the pods that run, are ready and are not on their way out.
func (b *faultBed) runningPods(namespace, selector string) ([]core.Pod, error) {
	options := meta.ListOptions{LabelSelector: selector, FieldSelector: "status.phase=Running"}
	list, err := b.api.Pods(namespace).List(context.Background(), options)
	if err != nil {
		return nil, err
	}
	var pods []core.Pod
	for _, pod := range list.Items {
		if pod.DeletionTimestamp == nil && len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready {
			pods = append(pods, pod)
		}
	}
	return pods, nil
}

// awaitPods waits until exactly so many pods of an app run.
func (b *faultBed) awaitPods(namespace, app string, count int) (pods []core.Pod, err error) {
	err = poll(b.patience, func() (err error) {
		pods, err = b.runningPods(namespace, "app="+app)
		if err == nil && len(pods) != count {
			err = fmt.Errorf("%d pods of %s/%s run, not %d", len(pods), namespace, app, count)
		}
		return err
	})
	return pods, err
}

func (b *faultBed) logsOf(pod core.Pod) (string, error) {
	logs, err := b.api.Pods(pod.Namespace).GetLogs(pod.Name, &core.PodLogOptions{}).DoRaw(context.Background())
	return string(logs), err
}

func (b *faultBed) execIn(pod core.Pod, script string) error {
	return b.try(kubectlBin, "exec", "--request-timeout=10s", "--namespace", pod.Namespace, pod.Name, "--", "sh", "-ec", script).
		err(fmt.Sprintf("%s, on %s: %s", pod.Name, pod.Spec.NodeName, script))
}

// fetch is a script that prints the name of the pod that answers at an address.
func fetch(address string) string { return "timeout 2 wget -qO- http://" + address + "/hostname" }

func (r result) err(what string) error {
	if r.status != 0 {
		return fmt.Errorf("%s: exit status %d: %s", what, r.status, strings.TrimSpace(r.all()))
	}
	return nil
}
