package rehearsal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"testing"

	"slipway/internal/artifact"
	"slipway/internal/config/compile"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/versions"
)

const (
	onAWS = "state: s3://acme\n  provider: {aws: {region: eu-west-1}}\n  "
	onEKS = "state: s3://acme\n  provider: {eks: {region: eu-west-1}}\n  "
)

func TestEveryProviderBecomesOneIsolatedLocalNodeAPool(t *testing.T) {
	const scaling = "pools: [{name: a, min: 0, max: 9}, {name: b, karpenter: true}]"
	for name, text := range map[string]string{
		"local": "deletionProtection: true\n  state: real\n  provider: {local: {subnet: 10.9.0.0/24, ports: ['80:30080']}}\n  pools: [{name: a, count: 0}, {name: b, count: 7}]",
		"ssh": "provider: {ssh: {}}\n  controlPlane: {hosts: [10.0.0.1, 10.0.0.2, 10.0.0.3], endpoint: {virtualIP: 10.0.0.9}}\n" +
			"  pools: [{name: a, hosts: []}, {name: b, hosts: [10.0.0.4, 10.0.0.5]}]",
		"aws": onAWS + "controlPlane: {count: 3}\n  registry: {url: r.example.com/m, credentials: {env: UNSET_LOGIN}}\n  " + scaling,
		"eks": onEKS + scaling,
	} {
		t.Run(name, func(t *testing.T) {
			r, target := prepare(t, text)
			var pools []string
			for _, pool := range target.Pools {
				pools = append(pools, fmt.Sprint(pool.Name, " ", pool.Size, pool.Hosts, pool.Revision.FloatingAddress))
			}
			expectLines(t, pools, "control-plane 1 []\na 1 []\nb 1 []")
			s, local := target.Spec, target.Spec.Provider.Local
			if s.Provider.Name() != "local" || !local.Isolated || local.Subnet+s.State+s.Registry.URL != "" || local.Ports != nil || s.DeletionProtection {
				t.Errorf("the stand-in keeps some of the real cluster: %+v, %+v", s, local)
			}
			if got := r.next.Cluster.Metadata.Name; got != r.Name || !strings.HasPrefix(got, "rehearsal-") || r.Subject != "dev" {
				t.Errorf("%s stands in for %s", got, r.Subject)
			}
		})
	}
}

func TestWhatTheCloudGivesIsListedWithItsPlace(t *testing.T) {
	otherArch, instance := "arm64", "m7g.large"
	if runtime.GOARCH == otherArch {
		otherArch, instance = "amd64", "m7i.large"
	}
	r, target := prepare(t, onEKS+`kubernetes: {version: "1.35"}
  authentication: {aws: {identityMappings: [{arn: "arn:aws:iam::111122223333:role/Admin", username: admin}]}}
  pools:
    - {name: a, min: 0, max: 9, instanceTypes: [`+instance+`], spot: true}
  node:
    packages: [jq]
    proxy: {https: "http://proxy:3128"}
    sysctls: {vm.swappiness: 1, net.core.somaxconn: 99}
    mounts:
      - {path: /mnt/shared, efs: fs-0123456789abcdef0}
      - {path: /mnt/scratch, what: tmpfs, type: tmpfs}
    units: [{name: data.mount, enable: true, content: "[Mount]\nWhat=/dev/sdb\nWhere=/data\n"}]
    hooks:
      - {name: had, container: {image: "busybox:stable"}}
      - {name: lacked, container: {image: "example.com/tool:1"}}`)
	expectLines(t, r.Notes.Replaced(), `
c.yaml:5:3: spec.state: the stand-in has a state of its own, on this machine
c.yaml:6:14: spec.provider.eks: Debian containers with no route out stand in for the instances
c.yaml:6:14: spec.provider.eks: a plain control plane and pod network stand in for those of EKS
c.yaml:7:16: spec.kubernetes.version: the bundle's 1.34.3 stands in for 1.35
c.yaml:8:20: spec.authentication.aws.backendMode: DynamicFile stands in for AccessEntries
c.yaml:10:7: spec.pools[0]: 1 node stands in for 0 to 9
c.yaml:10:7: spec.pools[0].image: Debian stands in for al2023
c.yaml:10:33: spec.pools[0].instanceTypes: `+runtime.GOARCH+` stands in for `+otherArch+`
c.yaml:16:9: spec.node.mounts[0]: an empty directory on each node stands in for fs-0123456789abcdef0
c.yaml:18:13: spec.node.units[0]: an empty directory on each node stands in for what data.mount mounts`)
	expectLines(t, r.Notes.Untried(), `
c.yaml:4:1: spec.autoscaler: the autoscaler needs AWS
c.yaml:6:14: spec.provider.eks: the VPC, roles, load balancers, instance metadata and all else that AWS provides
c.yaml:8:20: spec.authentication.aws: the authenticator runs with these mappings, but signing in needs STS
c.yaml:10:7: spec.pools[0]: only AWS knows instanceTypes, spot
c.yaml:12:5: spec.node.packages: cannot be installed with no route out: jq
c.yaml:13:5: spec.node.proxy: cannot be reached
c.yaml:14:15: spec.node.sysctls.vm.swappiness: would change this machine's kernel
c.yaml:21:9: spec.node.hooks[1]: the hook lacked is left out, as example.com/tool:1 is not in the bundle`)
	node := target.Pool("a").Revision
	if node.Kubernetes != "1.34.3" || node.Packages != nil || node.Env != nil || node.Sysctls["net.core.somaxconn"] != "99" || len(node.Hooks) != 1 {
		t.Errorf("the pool has %s, %v, %v, %v and %v", node.Kubernetes, node.Packages, node.Env, node.Sysctls, node.Hooks)
	}
	for path, want := range map[string]string{"mnt-shared.mount": "What=/mnt/shared\n", "mnt-scratch.mount": "Type=tmpfs\n", "data.mount.d/zz-stand-in.conf": "What=/data\n"} {
		if got := contentOf(t, target, "a", "/etc/systemd/system/"+path); !strings.Contains(got, want) {
			t.Errorf("%s is:\n%s", path, got)
		}
	}
	if got := contentOf(t, target, "control-plane", compile.MappingFile); !strings.Contains(got, "role/Admin") {
		t.Errorf("the mappings are:\n%s", got)
	}
}

func TestOnlyValuesThatAreNotAtHandAreMadeUp(t *testing.T) {
	t.Setenv("SET_TOKEN", "real")
	r, target := prepare(t, `node:
    files:
      - {path: /srv/set, from: {env: SET_TOKEN}}
      - {path: /srv/given, from: {secret: {name: given, key: k}}}
      - {path: /srv/1, from: {env: UNSET_TOKEN}}
      - {path: /srv/2, from: {secretFile: gone.txt}}
      - {path: /srv/3, from: {secret: {name: s, key: k}}}
      - {path: /srv/4, from: {configMap: {name: s, key: k}}}
      - {path: /srv/5, from: {awsSecret: {name: prod/s}}}
      - {path: /srv/6, from: {awsParameter: {name: /prod/p}}}
    hooks:
      - name: h
        script: "OWN=1\necho $TOKEN ${URL} ${LEVEL:-1} $OWN $MODE $PATH $k"
        env: {MODE: x}
        envFrom: [{secret: {name: given}}, {secret: {name: s}}]
---
{apiVersion: v1, kind: Secret, metadata: {name: given}, stringData: {k: real}}`)
	expectLines(t, r.Notes.Replaced()[1:], `
c.yaml:9:24: spec.node.files[2].from: a made-up value stands in for the variable UNSET_TOKEN
c.yaml:10:24: spec.node.files[3].from: a made-up value stands in for the file gone.txt
c.yaml:11:24: spec.node.files[4].from: a made-up value stands in for the key k of Secret kube-system/s
c.yaml:12:24: spec.node.files[5].from: a made-up value stands in for the key k of ConfigMap kube-system/s
c.yaml:13:24: spec.node.files[6].from: a made-up value stands in for the AWS secret prod/s
c.yaml:14:24: spec.node.files[7].from: a made-up value stands in for the AWS parameter /prod/p
c.yaml:19:44: spec.node.hooks[0].envFrom[1]: made-up values of TOKEN, URL stand in for Secret kube-system/s`)
	for _, name := range []string{"set", "given", "1", "2", "3", "4", "5", "6"} {
		file, _ := target.Pools[0].Revision.File("/srv/" + name)
		want := "real"
		if len(name) == 1 {
			want = "stand-in-"
		}
		if !strings.HasPrefix(string(file.Content), want) || file.Secret == (name == "4") {
			t.Errorf("%s holds %q, and is secret: %t", name, file.Content, file.Secret)
		}
	}
	if got := contentOf(t, target, "control-plane", "/etc/slipway/hooks/h/env-2.json"); !strings.Contains(got, `"TOKEN": "stand-in-`) {
		t.Errorf("the variables are %s", got)
	}
}

func TestWhatWouldBeNonsenseIsLeftOutWithAllThatNeedsIt(t *testing.T) {
	r, target := prepare(t, `controlPlane:
    apiServer:
      args: {authorization-mode: "Node,RBAC,Webhook", authorization-webhook-version: v1, oidc-ca-file: /pod/ca.pem, audit-log-maxage: 7}
      extraVolumes: [{hostPath: /srv/oidc, mountPath: /pod}]
      files:
        - {name: opa, flag: authorization-webhook-config-file, from: {env: UNSET}}
        - {name: key, from: {env: UNSET}}
        - {name: admission, flag: admission-control-config-file, content: "kubeConfigFile: /etc/slipway/kube-apiserver/key"}
        - {name: other, content: "path: /etc/slipway/kube-apiserver/keyless"}
    node:
      units: [{name: a@.service, from: {env: UNSET}}]
  node:
    units: [{name: a@.service, content: "[Service]\nExecStart=/bin/true\n"}, {name: a@1.service, enable: true}]
    files: [{path: /srv/oidc/ca.pem, from: {env: UNSET}, restart: [a@1.service]}, {path: /etc/containerd/conf.d/a.toml, from: {env: UNSET}}]
    hooks: [{name: h, from: {env: UNSET}}]
    userData: [{name: u, from: {env: UNSET}}]`)
	apiServer, node := target.Spec.ControlPlane.APIServer, target.Spec.ControlPlane.Node
	problemtest.Equal(t, fmt.Sprint(apiServer.Args), "map[audit-log-maxage:[7] authorization-mode:[Node,RBAC]]")
	if len(apiServer.Files) != 1 || len(node.Files) != 1 || node.Files[0].Restart != nil || len(node.Units)+len(node.Hooks)+len(node.UserData) > 0 {
		t.Errorf("left are %+v and %+v", apiServer.Files, node)
	}
	expectLines(t, r.Notes.Untried(), `
c.yaml:7:55: spec.controlPlane.apiServer.args.authorization-webhook-version: needs a file that is not at hand
c.yaml:7:90: spec.controlPlane.apiServer.args.oidc-ca-file: needs a file that is not at hand
c.yaml:10:11: spec.controlPlane.apiServer.files[0]: opa is left out, as the variable UNSET is not at hand
c.yaml:11:11: spec.controlPlane.apiServer.files[1]: key is left out, as the variable UNSET is not at hand
c.yaml:12:11: spec.controlPlane.apiServer.files[2]: admission is left out, as it needs /etc/slipway/kube-apiserver/key
c.yaml:15:15: spec.controlPlane.node.units[0]: a@.service is left out, as the variable UNSET is not at hand
c.yaml:18:83: spec.node.files[1]: /etc/containerd/conf.d/a.toml is left out, as the variable UNSET is not at hand
c.yaml:19:13: spec.node.hooks[0]: the hook h is left out, as the variable UNSET is not at hand
c.yaml:20:16: spec.node.userData[0]: the part u is left out, as the variable UNSET is not at hand`)
}

func TestAddonsLoseOnlyWhatWouldStandInTheWay(t *testing.T) {
	r, target := prepare(t, `kubernetes: {cni: none}
  addons: [{name: net, manifests: [net.yaml]}, {name: policy, manifests: [policy.yaml]}]
-- net.yaml --
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: cni}, spec: {containers: [{image: "example.com/cni:1"}], volumes: [{hostPath: {path: /etc/cni/net.d}}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: stalled}}
---
{apiVersion: example.com/v1, kind: IPPool, metadata: {name: pool}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
-- policy.yaml --
{apiVersion: apps/v1, kind: Deployment, metadata: {name: server}, spec: {containers: [{image: "busybox:stable"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: served}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: budget}}
`)
	var kept []string
	for _, m := range target.Addons {
		if !r.next.skipped[keyOf(m)] {
			kept = append(kept, m.Object.GetName())
		}
	}
	expectLines(t, kept, "settings\nslipway-policy-guard\nslipway-policy-guard\nserver\nserved")
	expectLines(t, r.Notes.Untried(), `
net.yaml:1:1: the pods of DaemonSet cni do not start, as example.com/cni:1 is not in the bundle
net.yaml:1:1: DaemonSet cni is left out, as it would clash with the default pod network
net.yaml:3:1: MutatingWebhookConfiguration stalled is left out, as its server does not start
net.yaml:5:1: IPPool pool is left out, as no add-on defines its kind
policy.yaml:5:1: PodDisruptionBudget budget is left out, as a pool of one node could not be drained under it`)
	if !target.Pools[0].Revision.Network.Managed {
		t.Error("the nodes have no pod network")
	}
}

func TestMistakesOfTheRealSpecKeepTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"node: {hoks: [], files: [{path: /a, from: {env: UNSET}}]}":                                                "c.yaml:5:10: spec.node.hoks: unknown field; did you mean hooks?",
		"node: {files: [{path: /a, from: {file: gone}}]}":                                                          "c.yaml:5:36: spec.node.files[0].from.file: gone: ",
		"provider: {ssh: {}}\n  controlPlane: {hosts: [a]}\n  node: {userData: [{name: u, content: '#!/bin/sh'}]}": "c.yaml:7:21: spec.node.userData[0]: ssh hosts have booted already",
	} {
		if _, err := Prepare(t.Context(), load(t, text), nil, silence{}); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestChangesThatTheRealClusterWouldRefuseAreRefused(t *testing.T) {
	for _, c := range []struct{ old, next, want string }{
		{"node: {}", onAWS, "c.yaml:6:3: spec.provider: cannot change from local to aws"},
		{"kubernetes: {version: '1.33'}", "kubernetes: {version: '1.35'}", "skips a minor"},
		{"kubernetes: {version: '1.36'}", "kubernetes: {version: '1.35'}", "there is no downgrade"},
	} {
		if _, err := Prepare(t.Context(), load(t, c.next), new(load(t, c.old)), silence{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestStandInsOfTwoSpecsDifferOnlyWhereTheSpecsDo(t *testing.T) {
	const text = onAWS + `kubernetes: {version: "%s", podCIDR: 10.128.0.0/9}
  node:
    mounts: [{path: /mnt/a, efs: fs-0123456789abcdef0}]
    files: [{path: /a, from: {awsSecret: {name: a}}}, {path: /b, from: {secret: {name: b, key: k}}}]
`
	old := load(t, fmt.Sprintf(text, "1.34"))
	next := load(t, fmt.Sprintf(text, "1.35")+"---\n{apiVersion: v1, kind: Secret, metadata: {name: b}, stringData: {k: v}}")
	r, err := Prepare(t.Context(), next, &old, silence{})
	if err != nil {
		t.Fatal(err)
	}
	before, after := compiled(t, r.old), compiled(t, r.next)
	problemtest.Equal(t, before.Pools[0].Revision.ID, after.Pools[0].Revision.ID)
	subnet := after.Spec.Provider.Local.Subnet
	problemtest.Equal(t, before.Spec.Provider.Local.Subnet, subnet)
	if netip.MustParsePrefix(subnet).Overlaps(netip.MustParsePrefix("10.128.0.0/9")) {
		t.Errorf("the nodes are in %s, among the pods", subnet)
	}
	if !slices.Contains(r.Notes.Untried(), "c.yaml:7:16: spec.kubernetes.version: the upgrade needs a bundle of each version; name them under artifacts") {
		t.Errorf("not tried: %q", r.Notes.Untried())
	}
}

type upstream map[string]int

func (u upstream) Get(_ context.Context, _ versions.Kubernetes, key artifact.Key) (artifact.File, error) {
	u[key.Name]++
	if strings.Contains(key.Name, "gone") {
		return artifact.File{}, errors.New("not found")
	}
	return artifact.File{}, nil
}

func TestWithNoBundlePublicImagesAreDownloadedOnceAndPrivateOnesNever(t *testing.T) {
	asked := upstream{}
	images := &shelf{upstream: asked, registry: "registry.example.com", outcomes: map[string]error{}}
	for image, want := range map[string]string{
		"busybox": "", "docker.io/library/busybox:latest": "",
		"example.com/gone:1":                               "example.com/gone:1 cannot be downloaded (not found)",
		"registry.example.com/a:1":                         "registry.example.com/a:1 is in a private registry",
		"111122223333.dkr.ecr.eu-west-1.amazonaws.com/a:1": "111122223333.dkr.ecr.eu-west-1.amazonaws.com/a:1 is in a private registry",
	} {
		problemtest.ExpectError(t, images.get(t.Context(), image), want)
	}
	if !maps.Equal(asked, upstream{"docker.io/library/busybox:latest": 1, "example.com/gone:1": 1}) {
		t.Errorf("asked for %v", asked)
	}
	expectLines(t, images.downloaded(), "docker.io/library/busybox:latest")
}

func TestAFaultPointsAtItsDeclaration(t *testing.T) {
	r, _ := prepare(t, "node: {hooks: [{name: a, script: x}, {name: a-b, script: x}]}")
	problemtest.ExpectError(t, r.next.locate(errors.New("x n failed: hook a-b failed")), "x n failed: hook a-b failed\n  c.yaml:5:40: spec.node.hooks[1]: declares hook a-b")
}

func TestAChartGetsMadeUpValuesAndLosesHooksThatCannotRun(t *testing.T) {
	r, _ := prepare(t, `addons:
    - {name: a, helm: {chart: c, valuesFrom: [{env: UNSET_TOKEN, path: token}, {secretFile: gone.yaml}]}}
-- c/Chart.yaml --
{apiVersion: v2, name: c, version: 1.0.0}
-- c/templates/job.yaml --
apiVersion: batch/v1
kind: Job
metadata: {name: first, annotations: {helm.sh/hook: pre-install, token: {{ required "no token" .Values.token }} }}
spec: {template: {spec: {containers: [{name: c, image: example.com/tool:1}]}}}`)
	expectLines(t, slices.Concat(r.Notes.Replaced()[1:], r.Notes.Untried()), `
c.yaml:6:47: spec.addons[0].helm.valuesFrom[0]: a made-up value stands in for the variable UNSET_TOKEN
c.yaml:6:17: spec.addons[0].helm: the pods of Job first do not start, as example.com/tool:1 is not in the bundle
c.yaml:6:17: spec.addons[0].helm: Job first is left out, as a hook must end well, and this one may not
c.yaml:6:80: spec.addons[0].helm.valuesFrom[1]: the chart goes without the values in the file gone.yaml`)
}
