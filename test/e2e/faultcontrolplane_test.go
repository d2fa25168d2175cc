//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	core "k8s.io/api/core/v1"
)

const restrictedByDefault = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: PodSecurity
    configuration:
      apiVersion: pod-security.admission.config.k8s.io/v1
      kind: PodSecurityConfiguration
      defaults: {enforce: restricted, enforce-version: latest}
      exemptions: {namespaces: [kube-system]}
`

func apiServerArgs(fields string) string { return componentPatch("apiServer", "args: {"+fields+"}") }

// apiServerCases each restart the API server.
func apiServerCases() []faultCase {
	return []faultCase{
		{name: "APIServerFlagUnknown", want: undone, patch: apiServerArgs("evnet-ttl: 2h"), cause: "unknown flag: --evnet-ttl"},
		{name: "AppsAPIOff", want: undone, patch: apiServerArgs("runtime-config: apps/v1=false"), cause: failedCheck("deployment")},
		{name: "PodSecurityRestricted",
			patch: componentPatch("apiServer", flagFileField("admission.yaml", "admission-control-config-file", restrictedByDefault)),
			then: func(t *testing.T, b *faultBed) {
				b.try(kubectlBin, "run", "as-root", "--image=busybox:stable", "--dry-run=server").fails(t, `violates PodSecurity "restricted`)
			}},
		{name: "EveryWriteDenied", want: refusedOrUndone, patch: apiServerArgs("enable-admission-plugins: AlwaysDeny"),
			cause: "(?i)admission control is denying|AlwaysDeny|forbidden|does not reach the API"},
		{name: "SecondIssuer",
			patch: apiServerArgs(`service-account-issuer: ["https://new.example.test", "https://kubernetes.default.svc.cluster.local"]`),
			then: func(t *testing.T, b *faultBed) {
				parts := strings.Split(b.kubectl(t, "create", "token", "default"), ".")
				equal(t, "the token's parts", len(parts), 3)
				contains(t, string(must(base64.RawURLEncoding.DecodeString(parts[1]))), `"iss":"https://new.example.test"`)
			}},
		{name: "KubeletsSoughtAtAnAddressTheyLack", want: undone, patch: apiServerArgs("kubelet-preferred-address-types: ExternalIP"),
			cause: failedCheck("logs", "exec", "kubelets") + "|no preferred addresses"},
	}
}

// lastAPIServerCases leave the controllers backing off, or cannot be taken back.
func lastAPIServerCases() []faultCase {
	files := map[string]string{
		"first-key.yaml":  encryptionConfig("first-key"),
		"second-key.yaml": encryptionConfig("second-key"),
		"no-key.yaml":     encryptionConfig(""),
	}
	encrypt := func(file string) string {
		return componentPatch("apiServer", "files: [{name: encryption.yaml, flag: encryption-provider-config, from: {secretFile: "+file+"}}]")
	}
	dropKey := func(name, file string) faultCase {
		return faultCase{name: name, want: refused, files: files, given: encrypt("first-key.yaml"), before: storeEncrypted,
			patch: encrypt(file), cause: "first-key"}
	}
	return []faultCase{
		{name: "NewServicesWorkAfterAPIServerRestarts", steps: restartsInARow},
		{name: "SecretsEncrypted", files: files, patch: encrypt("first-key.yaml"), then: storeEncrypted},
		dropKey("EncryptionKeySwapped", "second-key.yaml"),
		dropKey("EncryptionKeyDropped", "no-key.yaml"),
	}
}

// encryptionConfig writes with the named key, if any, and reads plain Secrets too.
func encryptionConfig(key string) string {
	providers := "{identity: {}}"
	if key != "" {
		secret := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%-32s", key))
		providers = fmt.Sprintf("{aescbc: {keys: [{name: %s, secret: %q}]}}, %s", key, secret, providers)
	}
	return "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\n" +
		"resources: [{resources: [secrets], providers: [" + providers + "]}]\n"
}

// storeEncrypted rewrites the probes' Secret, which puts the key to use.
func storeEncrypted(t *testing.T, b *faultBed) {
	b.kubectl(t, "annotate", "secret", "stored", "--overwrite", fmt.Sprint("written=", time.Now().UnixNano()))
	b.on(t, "control-plane-1", "grep -rlq k8s:enc:aescbc:v1:first-key /var/lib/etcd")
}

func restartsInARow(t *testing.T, b *faultBed, _ string) {
	// kube-proxy syncs once a second. One that has backed off takes 30 seconds or more.
	const soon = 8 * time.Second
	for hours := 2; hours <= 4; hours++ {
		b.accept(t, apiServerArgs(fmt.Sprintf("event-ttl: %dh", hours)))
		service := fmt.Sprint("after-restart-", hours)
		check(t, b.create("default", serviceFor(service, "web")))
		pods, err := b.awaitPods("default", "web", len(b.allNodes()))
		check(t, err)
		check(t, poll(soon, func() error { return eachPod(pods, func(pod core.Pod) error { return b.execIn(pod, fetch(service)) }) }))
		b.kubectl(t, "delete", "service", service)
	}
	contains(t, b.commandLine(t, "kube-apiserver"), "--event-ttl=4h")
}

func eachPod(pods []core.Pod, do func(core.Pod) error) error {
	var jobs []func() error
	for _, pod := range pods {
		jobs = append(jobs, func() error { return do(pod) })
	}
	return together(jobs...)
}

func (b *faultBed) commandLine(t *testing.T, component string) string {
	t.Helper()
	return b.on(t, "control-plane-1", "pgrep -af '^"+component+"'")
}

// controllerCases change the controller manager or the scheduler.
func controllerCases() []faultCase {
	controllers := func(list string) string {
		return componentPatch("controllerManager", fmt.Sprintf("args: {controllers: %q}", list))
	}
	return []faultCase{
		{name: "DeploymentControllerOff", want: undone, patch: controllers("*,-deployment,-replicaset"), cause: failedCheck("deployment")},
		{name: "ControllerUnknown", want: undone, patch: controllers("*,-deploymnet"), cause: "deploymnet"},
		{name: "SchedulerProfileRenamed", want: undone, patch: schedulerProfiles("{schedulerName: packing}"),
			cause:        failedCheck("deployment"),
			alsoKilledOn: "control-plane-1"},
		{name: "SchedulerPluginUnknown", want: undone, cause: "NoSuchPlugin",
			patch: schedulerProfiles("{schedulerName: default-scheduler, plugins: {score: {enabled: [{name: NoSuchPlugin}]}}}")},
		{name: "EndpointSliceControllerOff", want: undone, patch: controllers("*,-endpointslice"),
			cause: failedCheck("deployment", "new-service")},
		{name: "VolumeMakesADirectoryForAFile", want: undone, cause: "hook generate failed.*Is a directory", then: correctsTheVolume,
			patch: "controlPlane: {" + laterVolume + ", node: {hooks: [{name: generate, script: echo x >" + laterFile + "}]}}"},
		{name: "CronJobControllerOff", patch: controllers("*,bootstrapsigner,tokencleaner,-cronjob"), then: func(t *testing.T, b *faultBed) {
			contains(t, b.commandLine(t, "kube-controller-manager"), "-cronjob")
		}},
		{name: "SecondSchedulerProfile", patch: schedulerProfiles("{schedulerName: packing}, {schedulerName: default-scheduler}"),
			then: func(t *testing.T, b *faultBed) {
				contains(t, b.commandLine(t, "kube-scheduler"), "--config=/etc/slipway/kube-scheduler/config.yaml")
			}},
	}
}

func schedulerProfiles(profiles string) string {
	return componentPatch("scheduler", flagFileField("config.yaml", "config", `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}
leaderElection: {leaderElect: false}
profiles: [`+profiles+"]\n"))
}

const (
	laterFile   = "/etc/demo/later.kubeconfig"
	laterVolume = "scheduler: {extraVolumes: [{hostPath: " + laterFile + "}]}"
)

func correctsTheVolume(t *testing.T, b *faultBed) {
	b.on(t, "control-plane-1", "test ! -e "+laterFile)
	b.accept(t, "controlPlane: {"+laterVolume+", node: {"+fileField(laterFile, "x")+"}}")
	equal(t, "the file", b.on(t, "control-plane-1", "cat "+laterFile), "x")
}
