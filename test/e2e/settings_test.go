//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

// corpDNS is a name server outside cluster DNS, at a fixed address of the Services' range.
const corpDNS = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: corp}, data: {Corefile: "corp.example:5353 {\n hosts {\n 10.9.8.7 db.corp.example\n }\n}\n"}}
---
{apiVersion: v1, kind: Service, metadata: {name: corp}, spec: {clusterIP: 10.96.0.99, selector: {app: corp}, ports: [{port: 5353, protocol: UDP}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: corp, labels: {app: corp}}
spec:
  containers: [{name: dns, image: IMAGE, args: [-conf, /corp/Corefile], volumeMounts: [{name: corp, mountPath: /corp}]}]
  volumes: [{name: corp, configMap: {name: corp}}]
`

// ownProxy stands for a replacement such as Cilium's. It reaches the API with no Service.
const ownProxy = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: replacement, namespace: kube-system}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: replacement},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-proxier"},
  subjects: [{kind: ServiceAccount, name: replacement, namespace: kube-system}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: replacement, namespace: kube-system}
spec:
  selector: {matchLabels: {app: replacement}}
  template:
    metadata: {labels: {app: replacement}}
    spec:
      hostNetwork: true
      serviceAccountName: replacement
      tolerations: [{operator: Exists}]
      containers:
        - name: proxy
          image: IMAGE
          command: [kube-proxy, --proxy-mode=nftables, --conntrack-max-per-core=0, --healthz-bind-address=127.0.0.1:11256, --metrics-bind-address=127.0.0.1:11249]
          env: [{name: KUBERNETES_SERVICE_HOST, value: 127.0.0.1}, {name: KUBERNETES_SERVICE_PORT, value: "7445"}]
          securityContext: {privileged: true}
`

func (c *cluster) imageOf(t *testing.T, workload string) string {
	t.Helper()
	return c.kubectl(t, "get", "-n", "kube-system", workload, "-o", "jsonpath={.spec.template.spec.containers[0].image}")
}

func TestCoreSettings(t *testing.T) {
	c := newCluster(t, "settings", 31)
	c.writeWebServer(t, 1)
	c.extend(t, `
  kubernetes:
    dns: {replicas: 1}
    kubeProxy: {}
  controlPlane: {etcd: {args: {quota-backend-bytes: 4294967296}}}
  pools: [{name: workers}]
  addons:
    - {name: web, manifests: [web.yaml]}
`)
	c.apply(t)
	dnsPods := func(t *testing.T) string {
		return c.kubectl(t, "get", "-n", "kube-system", "deployment/coredns", "-o", "jsonpath={.spec.replicas}")
	}
	step(t, "Etcd", func(t *testing.T) {
		const quota = "curl -s http://127.0.0.1:2381/metrics | grep ^etcd_server_quota_backend_bytes"
		contains(t, c.on(t, "control-plane-1", quota), "4.294967296e+09")
		c.edit(t, "4294967296", "8589934592")
		contains(t, c.apply(t), "quota-backend-bytes")
		contains(t, c.on(t, "control-plane-1", quota), "8.589934592e+09")
		reverts(t, c, c.edit(t, "quota-backend-bytes", "no-such-flag"), "x settings-control-plane-1 reverted", "no-such-flag")
	})
	step(t, "DNS", func(t *testing.T) {
		equal(t, "pods", dnsPods(t), "1")
		c.write(t, "corp.yaml", strings.Replace(corpDNS, "IMAGE", c.imageOf(t, "deployment/coredns"), 1))
		c.kubectl(t, "apply", "-f", "corp.yaml")
		c.edit(t, "{replicas: 1}", `{replicas: 3, forward: {corp.example: ["10.96.0.99:5353"]}}`)
		contains(t, c.apply(t), "forward . 10.96.0.99:5353")
		equal(t, "pods", dnsPods(t), "3")
		c.await(t, 20*time.Second, kubectlBin, "exec", "deployment/web", "--", "sh", "-c", "nslookup -type=a db.corp.example | grep 10.9.8.7")
		c.planIsEmpty(t)
		c.edit(t, `{replicas: 3, forward: {corp.example: ["10.96.0.99:5353"]}}`, "{}")
		c.apply(t)
		equal(t, "pods", dnsPods(t), "2")
		lacks(t, c.kubectl(t, "get", "-n", "kube-system", "configmap/coredns", "-o", "yaml"), "corp.example")
	})
	step(t, "KubeProxy", func(t *testing.T) {
		const mode = "curl -s http://127.0.0.1:10249/proxyMode"
		undo := c.edit(t, "kubeProxy: {}", "kubeProxy: {mode: iptables}")
		c.apply(t)
		equal(t, "the mode", c.on(t, "workers-1", mode), "iptables")
		c.reachesServiceAcrossNodes(t, "busybox:stable")
		c.planIsEmpty(t)
		reverts(t, c, c.edit(t, "mode: iptables", "mode: iptables, healthzBindAddress: nowhere"), "x add-on kube-proxy reverted")
		undo()
		c.apply(t)
		equal(t, "the mode", c.on(t, "workers-1", mode), "nftables")
	})
	step(t, "KubeProxyIsReplaced", func(t *testing.T) {
		c.write(t, "proxy.yaml", strings.Replace(ownProxy, "IMAGE", c.imageOf(t, "daemonset/kube-proxy"), 1))
		undo := c.edit(t, "kubeProxy: {}", "kubeProxy: {enabled: false}")
		reverts(t, c, undo, "x add-on slipway/kube-proxy reverted", "a new Service has a ready pod, but does not answer")
		c.edit(t, "kubeProxy: {}", "kubeProxy: {enabled: false}")
		c.extend(t, "    - {name: replacement, manifests: [proxy.yaml]}\n")
		contains(t, c.apply(t), "- DaemonSet kube-system/kube-proxy")
		equal(t, "DaemonSets", c.kubectl(t, "get", "daemonsets", "-A", "-o", "name"), "daemonset.apps/replacement")
		lacks(t, c.slipway(t, "status"), "kube-proxy")
		c.planIsEmpty(t)
		undo()
		c.apply(t)
		c.reachesServiceAcrossNodes(t, "busybox:stable")
	})
	step(t, "ProxyLogin", func(t *testing.T) { proxyLogin(t, c) })
}

func proxyLogin(t *testing.T, c *cluster) {
	login := `ci@corp:` + marker + ` $%"'#`
	var admitted sync.Map
	proxy := "http://" + serve(t, c.gateway, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte(login)) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		admitted.Store(r.Host, true) // It passes nothing on.
	}))
	c.env = append(c.env, "PROXY_LOGIN="+login)
	c.extend(t, fmt.Sprintf(`
  node:
    proxy: {http: "%s", https: "%[1]s", credentials: {env: PROXY_LOGIN}}
    hooks: [{name: fetch, script: "curl --fail http://files.example.test/"}]
`, proxy))
	lacks(t, c.apply(t), marker)
	c.kubectl(t, "run", "pulled", "--image=registry.example.test/app:1")
	eventually(t, time.Minute, func() error {
		for _, host := range []string{"files.example.test", "registry.example.test:443"} {
			if _, ok := admitted.Load(host); !ok {
				return fmt.Errorf("nobody has asked for %s with the login", host)
			}
		}
		return nil
	})
	lacks(t, c.on(t, "workers-1", "systemctl show containerd kubelet; systemctl cat containerd kubelet"), marker)
	lacks(t, c.read("state/settings/state.json"), marker)
}

// routerChart is kube-router as the pod network.
const routerChart = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: router}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: router}, rules: [
  {apiGroups: ["", discovery.k8s.io, networking.k8s.io], resources: [namespaces, nodes, pods, services, endpointslices, networkpolicies], verbs: [get, list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: router},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: router}, subjects: [{kind: ServiceAccount, name: router, namespace: {{ .Release.Namespace }} }]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: router}
spec:
  selector: {matchLabels: {app: router}}
  template:
    metadata: {labels: {app: router}}
    spec:
      hostNetwork: true
      serviceAccountName: router
      tolerations: [{operator: Exists}]
      volumes: [{name: config, hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}}]
      initContainers:
        - name: config
          image: busybox:stable
          command: [sh, -c, 'test -e /config/10-kuberouter.conflist || echo "$CONFIG" >/config/10-kuberouter.conflist']
          volumeMounts: [{name: config, mountPath: /config}]
          env:
            - name: CONFIG
              value: '{"cniVersion": "0.3.0", "name": "router", "plugins": [{"name": "kubernetes", "type": "bridge", "bridge": "kube-bridge",
                "isDefaultGateway": true, "ipMasq": false, "ipam": {"type": "host-local"}}]}'
      containers:
        - name: router
          image: docker.io/cloudnativelabs/kube-router:v2.10.0
          args: [--run-router, --run-firewall=false, --run-service-proxy=false, --enable-overlay=false, --bgp-graceful-restart]
          securityContext: {privileged: true}
          volumeMounts: [{name: config, mountPath: /etc/cni/net.d}]
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: KUBE_ROUTER_CNI_CONF_FILE, value: /etc/cni/net.d/10-kuberouter.conflist}
`

func TestPodNetworkFromAChart(t *testing.T) {
	c := newCluster(t, "routed", 32)
	c.copyTestdata(t)
	c.writeWebServer(t, 1)
	c.write(t, "router/Chart.yaml", "{apiVersion: v2, name: router, version: 1.0.0}")
	c.write(t, "router/templates/all.yaml", routerChart)
	c.extend(t, `
  kubernetes: {cni: none}
  platform: {metrics: true}
  pools: [{name: workers}]
  addons:
    - {name: router, helm: {chart: router, namespace: kube-system}}
    - {name: shop, helm: {chart: shop}}
    - {name: web, manifests: [web.yaml]}
`)
	c.apply(t)
	equal(t, "the CNI's files", c.on(t, "workers-1", "ls /etc/cni/net.d"), "10-kuberouter.conflist")
	c.reachesServiceAcrossNodes(t, "busybox:stable")
	c.planIsEmpty(t)
}
