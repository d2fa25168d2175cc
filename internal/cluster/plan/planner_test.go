package plan_test

import (
	"fmt"
	"strings"
	"testing"

	sim "slipway/internal/cluster/clustertest"
	"slipway/internal/cluster/plan"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/revision"
)

func local(members int) sim.Spec {
	return sim.Spec{ControlPlane: sim.Pool{Count: members}, Pools: []sim.Pool{{Name: "web", Count: 2}}}
}

func on(provider string, pools ...sim.Pool) sim.Spec {
	return sim.Spec{Provider: provider, Pools: pools}
}

// outline has a line for each step.
func outline(p *plan.Plan) string {
	var lines []string
	for _, step := range p.Steps {
		lines = append(lines, fmt.Sprint(step.Kind, " ", step.Pool+step.Subject, ": ", step.Disruption))
	}
	return strings.Join(lines, "\n")
}

func upTo(most plan.Disruption) sim.Command {
	return sim.Command{PlanOnly: true, Limits: plan.Limits{MaxDisruption: most}}
}

const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: app},
  spec: {replicas: %d, selector: {matchLabels: {app: app}}, template: {spec: {containers: [{name: app, image: %s}]}}}}`

func TestStepsAndTheirOrder(t *testing.T) {
	withApp := local(1)
	withApp.Addon = []string{"{apiVersion: v1, kind: Namespace, metadata: {name: shop}}", fmt.Sprintf(deployment, 2, "one")}
	for name, c := range map[string]struct {
		from   sim.Spec
		change func(*sim.Sim)
		want   string
	}{
		"an upgrade": {local(3), func(s *sim.Sim) { s.Spec.Upgraded = true }, `take-snapshot backup: reload
change-nodes control-plane: restart
change-nodes control-plane: restart
change-nodes web: restart
apply-core-addons cluster DNS and proxy: restart
tidy-secrets stored Revisions: reload`},
		"the control plane shrinks before its last member stops electing": {local(3), func(s *sim.Sim) { s.Spec.ControlPlane.Count = 1 }, `take-snapshot backup: reload
remove-nodes control-plane: replace
change-nodes control-plane: restart
tidy-secrets stored Revisions: reload`},
		"a pool is filled before a node is replaced": {local(1), func(s *sim.Sim) { s.Spec.Pools[0].Count, s.Spec.Pools[0].UserData = 3, "new" }, `take-snapshot backup: reload
add-nodes web: reload
replace-nodes web: replace
tidy-secrets stored Revisions: reload`},
		"a pool goes after its successor has come": {local(1), func(s *sim.Sim) { s.Spec.Pools[0].Name = "next" }, `take-snapshot backup: reload
add-nodes next: reload
remove-nodes web: replace
tidy-secrets stored Revisions: reload`},
		"a cordon is lifted before the next drain": {local(1), func(s *sim.Sim) {
			s.Put("{apiVersion: v1, kind: Node, metadata: {name: sim-web-1, annotations: {slipway/cordoned: 'true'}}, spec: {unschedulable: true}}")
			s.Spec.Pools[0].BootFile = "new"
		}, `uncordon-nodes web: reload
change-nodes web: reboot
tidy-secrets stored Revisions: reload`},
		"rights wait for an API that is down": {local(1), func(s *sim.Sim) {
			s.BreakAPI()
			s.Spec.Flag = "2h"
		}, `change-nodes control-plane: restart
grant-access Slipway's access rules: reload
apply-objects add-ons: reload
tidy-secrets stored Revisions: reload`},
		"a node is away": {local(1), func(s *sim.Sim) {
			s.SetPower("sim-web-2", false)
			s.Spec.Pools[0].File = "new"
		}, `change-nodes web: reload
tidy-secrets stored Revisions: reload
leave-orders orders for web: restart`},
		"a group is drained before it shrinks": {on("aws", sim.Pool{Name: "web", Count: 2}), func(s *sim.Sim) { s.Spec.Pools[0].Count = 1 }, `take-snapshot backup: reload
remove-nodes web: replace
deploy-stack stack web: reload
tidy-boot-store boot store: reload`},
		"a pool with no node": {on("aws", sim.Pool{Name: "web", Max: 2}), func(s *sim.Sim) { s.Spec.Pools[0].BootFile = "new" }, `launch-nodes new nodes of web: reboot
tidy-boot-store boot store: reload`},
		"an upgrade of EKS": {on("eks", sim.Pool{Name: "web"}), func(s *sim.Sim) { s.Spec.Upgraded = true }, `deploy-stack stack shared: restart
launch-nodes new nodes of web: restart
tidy-boot-store boot store: reload`},
		"a label":                  {local(1), func(s *sim.Sim) { s.Spec.Pools[0].Label = "new" }, "mark-nodes web: reload"},
		"a PreferNoSchedule taint": {local(1), func(s *sim.Sim) { s.Spec.Pools[0].More = `taints: ["a=b:PreferNoSchedule"]` }, "mark-nodes web: reload"},
		"deletionProtection":       {local(1), func(s *sim.Sim) { s.Spec.More = "deletionProtection: true" }, "record-spec state: reload"},
		"more replicas":            {withApp, func(s *sim.Sim) { s.Spec.Addon = []string{withApp.Addon[0], fmt.Sprintf(deployment, 3, "one")} }, "apply-objects add-ons: reload"},
		"fewer replicas":           {withApp, func(s *sim.Sim) { s.Spec.Addon = []string{withApp.Addon[0], fmt.Sprintf(deployment, 1, "one")} }, "apply-objects add-ons: restart"},
		"another image":            {withApp, func(s *sim.Sim) { s.Spec.Addon = []string{withApp.Addon[0], fmt.Sprintf(deployment, 2, "two")} }, "apply-objects add-ons: restart"},
		"a workload is gone":       {withApp, func(s *sim.Sim) { s.Spec.Addon = withApp.Addon[:1] }, "apply-objects add-ons: restart"},
		"a namespace is gone":      {withApp, func(s *sim.Sim) { s.Spec.Addon = withApp.Addon[1:] }, "take-snapshot backup: reload\napply-objects add-ons: replace"},
		"kube-proxy is gone":       {local(1), func(s *sim.Sim) { s.Delete("DaemonSet", "kube-system", "kube-proxy") }, "apply-core-addons cluster DNS and proxy: reload"},
		"DNS is tuned": {local(1), func(s *sim.Sim) {
			s.Put("{apiVersion: apps/v1, kind: Deployment, metadata: {name: coredns, namespace: kube-system}, spec: {replicas: 5}}")
			s.Put("{apiVersion: v1, kind: ConfigMap, metadata: {name: coredns, namespace: kube-system}, data: {Corefile: mine}}")
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Simulate(t, c.from, func(s *sim.Sim) {
				c.change(s)
				problemtest.Equal(s.T, outline(s.Plan().Plan), c.want)
			})
		})
	}
}

func TestPlanningIsPure(t *testing.T) {
	sim.Simulate(t, local(3), func(s *sim.Sim) {
		s.Spec.Upgraded, s.Spec.Pools[0].Count, s.Spec.Pools[0].Label = true, 1, "new"
		first := s.Plan()
		before := revision.Hash([]any{first.Seen, first.Target.Pools})
		again, err := plan.Make(first.Target, first.Seen)
		if err != nil || asJSON(again) != asJSON(first.Plan) || revision.Hash([]any{first.Seen, first.Target.Pools}) != before {
			s.T.Errorf("the plan, or its inputs, differ the second time: %v", err)
		}
	})
}

func TestThePlanNamesWhatIsLostForGood(t *testing.T) {
	const owned = "ownerReferences: [{kind: ReplicaSet, name: a, controller: true}]"
	const mounts = "containers: [{name: a, volumeMounts: [{name: data, mountPath: /data}]}]"
	pod := func(name, metadata, spec string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: default, %s}, spec: {nodeName: sim-web-2, %s}}", name, metadata, spec)
	}
	losses := func(s *sim.Sim) string {
		var lines []string
		for _, step := range s.Plan().Plan.Steps {
			for _, line := range step.Changes {
				if strings.HasPrefix(line.What, "pod ") || strings.HasPrefix(line.What, "the data") {
					lines = append(lines, fmt.Sprintf("%s %s (%t)", line.What, line.Note, line.OneWay))
				}
			}
		}
		return strings.Join(lines, "\n")
	}
	sim.Simulate(t, local(1), func(s *sim.Sim) {
		s.Put(pod("bare", "", ""))
		s.Put(pod("cache", owned, "volumes: [{name: data, emptyDir: {}}]"))
		s.Put(pod("database", owned, mounts+", volumes: [{name: data, hostPath: {path: /srv/db}}]"))
		s.Put(pod("in-memory", owned, "volumes: [{name: data, emptyDir: {medium: Memory}}], tolerations: [{operator: Exists}]"))
		s.Put(pod("waived", `annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}`, "tolerations: [{key: a, operator: Exists}]"))
		s.Put(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: a}, spec: {local: {path: /a}, claimRef: {namespace: shop, name: orders},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [sim-web-2]}]}]}}}}`)
		const inDrain = `pod default/bare has no controller to bring it back (true)
pod default/cache loses its emptyDir data (true)`
		pool := s.Spec.Pools[0]

		s.Spec.Pools[0].BootFile = "new"
		problemtest.Equal(s.T, losses(s), inDrain)
		s.Fails(sim.Command{Limits: plan.Limits{NoOneWay: true}}, "web has a change that cannot be undone (- pod default/bare), and --no-one-way is given")
		s.Contains(s.Must(sim.Command{Reboot: "web-2", PlanOnly: true}).Text(), "drain, reboot", "- pod default/bare")

		s.Spec.Pools[0] = pool
		s.Spec.Pools[0].Name = "wbe"
		problemtest.Equal(s.T, losses(s), inDrain+`
pod default/database loses its data in /srv/db (true)
the data of claim shop/orders lies on the node's disk (true)`)

		s.Spec.Pools[0] = pool
		s.Contains(s.Must(sim.Command{Replace: "web-2", PlanOnly: true}).Text(), "drain, replace", "loses its data in /srv/db")
		s.Spec.Pools[0].More = `taints: ["a=b:NoExecute"]`
		problemtest.Equal(s.T, losses(s), `pod default/web-sim-web-1 is evicted (false)
pod default/bare is evicted, and has no controller to bring it back (true)
pod default/cache is evicted, and loses its emptyDir data (true)
pod default/database is evicted (false)
pod default/web-sim-web-2 is evicted (false)`)
		s.Fails(upTo(plan.Reboot), "web needs a replace (a NoExecute taint evicts pods at once")
	})
}

func TestKarpentersReplacementsAreInThePlan(t *testing.T) {
	sim.Simulate(t, on("aws"), func(s *sim.Sim) {
		s.Spec.Pools = []sim.Pool{{Name: "elastic", More: "karpenter: true"}}
		s.Converge()
		s.Spec.Pools[0].More = "karpenter: true, diskGiB: 80"
		s.Must(upTo(plan.Reload))

		s.ScaleUp("elastic", 2)
		s.Contains(s.Plan().Text(), "replace: Karpenter replaces the nodes of elastic", "none reboots, 2 are replaced. 1 object will be changed.")
		s.Fails(upTo(plan.Reboot), "add-ons needs a replace")
		s.Spec.Pools[0].More = "karpenter: true, max: 9"
		s.Contains(s.Plan().Text(), "~ NodePool elastic", "none is replaced")

		s.BreakAPI()
		s.Must(upTo(plan.Restart))
		s.Spec.Pools[0].Label = "new"
		s.Fails(upTo(plan.Restart), "Karpenter replaces the nodes of elastic")
	})
}

func TestAStepForNodesThatWereNotSeenIsHeldToTheLimit(t *testing.T) {
	sim.Simulate(t, on("aws", sim.Pool{Name: "idle", Max: 2}, sim.Pool{Name: "web", Count: 1}), func(s *sim.Sim) {
		s.SetPower(s.Nodes("web")[0], false)
		s.Spec.Pools[0].BootFile, s.Spec.Pools[1].File = "new", "new"
		problemtest.Equal(s.T, outline(s.Must(upTo(plan.Reload)).Plan), `launch-nodes new nodes of idle: reload
launch-nodes new nodes of web: reload
tidy-boot-store boot store: reload
leave-orders orders for web: reload`)
	})
}

func TestAForeignDropInIsNamed(t *testing.T) {
	sim.Simulate(t, local(1), func(s *sim.Sim) {
		s.Override("sim-web-1", "/etc/systemd/system/kubelet.service.d/override.conf")
		problemtest.Equal(s.T, strings.Join(s.Plan().Warnings, "\n"), "on sim-web-1, /etc/systemd/system/kubelet.service.d/override.conf "+
			"changes a unit of the spec, and Slipway leaves it in force; move it into the spec, or remove it")
	})
}

func TestAnIgnoredValueIsStoredForNewNodes(t *testing.T) {
	withValue := func(value string) sim.Spec {
		s := local(1)
		s.Pools[0].Secret = value
		s.Pools[0].IgnoreSecret = true
		return s
	}
	sim.Simulate(t, withValue("old"), func(s *sim.Sim) {
		s.Spec = withValue("new")
		s.Contains(s.Converge().Text(), "has a changed value, for new nodes only", "no node changes in place")
	})
}

func TestAWSAuthIsComparedEntryByEntry(t *testing.T) {
	const mapping = `authentication: {aws: {backendMode: EKSConfigMap, identityMappings: [{arn: "arn:aws:iam::111122223333:role/A", username: %s, groups: [%s]}]}}`
	spec := on("eks", sim.Pool{Name: "web"})
	spec.More = fmt.Sprintf(mapping, "one", `"system:masters"`)
	sim.Simulate(t, spec, func(s *sim.Sim) {
		s.Spec.More = fmt.Sprintf(mapping, "two", "dev")
		result := s.Plan()
		s.Contains(result.Text(), "~ ConfigMap kube-system/aws-auth", "username: two")
		s.Contains(strings.Join(result.Warnings, "\n"), "no IAM mapping gives system:masters after this change")
		s.Put("{apiVersion: v1, kind: ConfigMap, metadata: {name: aws-auth, namespace: kube-system}, data: {mapRoles: '{'}}")
		s.Fails(sim.Command{PlanOnly: true}, "mend it with kubectl")
	})
}

func TestTheStepsOfARestoreAndTheirOrder(t *testing.T) {
	sim.Simulate(t, local(1), func(s *sim.Sim) {
		s.Spec.Pools[0].File = "new"
		problemtest.Equal(s.T, outline(s.Must(sim.Command{Restore: s.Backup(), PlanOnly: true}).Plan), `keep-backups backup: reload
destroy-machines old machines: replace
create-control-plane control-plane machines: reload
enrol-again workers that stay: restart
grant-access Slipway's access rules: reload
add-nodes control-plane: reload
apply-core-addons cluster DNS and proxy: reload
apply-objects add-ons: reload
delete-stale-nodes the backup's Nodes: reload
change-nodes web: reload
tidy-secrets stored Revisions: reload`)
	})
}
