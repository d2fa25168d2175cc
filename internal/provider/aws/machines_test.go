package aws

import (
	"maps"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/provider"
)

// addStray starts an instance as Karpenter would.
func (a *account) addStray() {
	a.launch(fakeProperties{}, []types.Tag{{Key: new("slipway/cluster"), Value: new("dev")}, {Key: new("slipway/pool"), Value: new("k")}}, "")
}

func TestOnlyWhatNeedsANewMachineIsDrift(t *testing.T) {
	r := newRig(t)
	r.apply(onAWS + "pools: [{name: a}]")
	for pool, want := range map[string][]string{
		"count: 2, labels: {a: b}, taints: ['a:NoSchedule'], iam: {policyARNs: ['arn:aws:iam::aws:policy/X']}": nil,
		"instanceTypes: [m7i.large, t3.large], zones: [eu-west-1a]":                                            nil,
		"instanceTypes: [m7i.large]":                   {"instance types"},
		"image: ami-00000002, diskGiB: 60, spot: true": {"spot", "the disk", "the image"},
		"zones: [eu-west-1b]":                          {"subnets"},
	} {
		p, _ := r.survey(onAWS + "pools: [{name: a, " + pool + "}]")
		listed, _ := r.list(p)
		var drift []string
		for _, machine := range listed {
			wanted, err := p.Assign(t.Context(), machine.Pool, 1, nil)
			must(t, err)
			for key := range maps.Keys(with(with(machine.Shape, "spot", ""), "user data", "")) {
				if machine.Shape[key] != wanted[0].Shape[key] {
					drift = append(drift, key)
				}
			}
		}
		slices.Sort(drift)
		expect(t, drift, want)
	}
	p, _ := r.open(onAWS)
	listed, _ := r.list(p)
	expect(t, listed[0], provider.Machine{Name: "i-01", Pool: "a", Address: "10.40.0.1", Arch: "amd64", Running: true, ID: "aws:///eu-west-1a/i-01",
		Labels: map[string]string{"topology.kubernetes.io/region": "eu-west-1", "topology.kubernetes.io/zone": "eu-west-1a", "node.kubernetes.io/instance-type": "t3.large"},
		Shape:  map[string]string{"instance types": "t3.large", "subnets": "id-PrivateSubnetA", "the disk": "50 GiB gp3", "the image": "ami-00000001", "user data": "digest"}})
}

func TestWorkersLeaveThroughTheirGroup(t *testing.T) {
	r := newRig(t)
	r.apply(onEKS + "pools: [{name: a, count: 3}]")
	r.addStray()
	p, _ := r.survey(onEKS + "pools: [{name: a, count: 2}, {name: k, karpenter: true}]")
	for pool, want := range map[string]int{"a": 2, "k": 1} {
		wanted, err := p.Assign(t.Context(), pool, 0, nil)
		must(t, err)
		expect(t, len(wanted), want)
	}
	listed, _ := r.list(p)
	for range 2 {
		must(t, p.Destroy(t.Context(), listed[2], provider.Removal{Shrink: true}))
	}
	must(t, p.Destroy(t.Context(), listed[0], provider.Removal{}))
	must(t, p.Destroy(t.Context(), listed[3], provider.Removal{}))
	must(t, p.Destroy(t.Context(), provider.Machine{Name: "a Node alone", Pool: "a"}, provider.Removal{}))
	_, names := r.list(p)
	expect(t, names, []string{"ip-10-40-0-2.internal", "ip-10-40-0-5.internal"})

	// With the old spec back, the template is the same but the group is not.
	r.apply(onEKS + "pools: [{name: a, count: 3}]")
	expect(t, r.changes, []string{"resize pool-a {3 3 3}"})
}

func TestTheControlPlaneGrowsAndShrinksAroundItsFirstMember(t *testing.T) {
	r := newRig(t)
	r.apply(onAWS + "controlPlane: {zones: [eu-west-1b]}")
	p := r.apply(onAWS + "controlPlane: {count: 3}")
	zones := p.outputs("control-plane")
	expect(t, []string{zones["Member1Zone"], zones["Member2Zone"], zones["Member3Zone"]}, []string{"eu-west-1b", "eu-west-1a", "eu-west-1c"})

	p, stacks := r.survey(onAWS)
	expect(t, summary(stacks), []string{"-control-plane-2", "-control-plane-3", "-etcd-2", "-etcd-3"})
	listed, _ := r.list(p)
	must(t, p.Destroy(t.Context(), listed[1], provider.Removal{}))
	must(t, p.Destroy(t.Context(), listed[2], provider.Removal{}))
	for _, stack := range stacks {
		must(t, p.Deploy(t.Context(), stack))
	}
	expect(t, r.changes, []string{"terminate i-02", "delete control-plane-2", "delete etcd-2", "terminate i-03", "delete control-plane-3", "delete etcd-3", "update control-plane"})
	r.expectNoChanges(onAWS)
}

func TestAMemberIsReplacedOnItsVolumeWithoutAPlan(t *testing.T) {
	r := newRig(t)
	r.apply(onAWS)
	p, _ := r.open(onAWS)
	old, _ := r.list(p)
	must(t, p.Destroy(t.Context(), old[0], provider.Removal{KeepEtcd: true}))
	made, err := p.Create(t.Context(), old[0])
	must(t, err)
	expect(t, r.changes, []string{"terminate i-01", "delete control-plane-1", "create control-plane-1"})
	expect(t, made.Shape, old[0].Shape)
	expect(t, r.trail[len(r.trail)-1], "mount '/var/lib/etcd' '/etc/fstab' '/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_idVolume' '/dev/xvdf'")
}

func TestAMemberWithoutItsVolumeIsNeverListed(t *testing.T) {
	r := newRig(t)
	r.mountStatus = 1
	_, err := r.tryApply(onAWS)
	problemtest.ExpectError(t, err, "cannot mount id-Volume at /var/lib/etcd: exit status 1")
	p, _ := r.open(onAWS)
	_, names := r.list(p)
	expect(t, names, nil)

	r.mountStatus = 0
	_, names = r.list(r.apply(onAWS))
	expect(t, r.changes, []string{"terminate i-01", "delete control-plane-1", "create control-plane-1"})
	expect(t, names, []string{"dev-control-plane-1"})
}

func TestStopAndStartCanBeRepeated(t *testing.T) {
	const pools = "pools: [{name: a, min: 1, max: 4}]"
	for fields, c := range map[string]struct{ stop, start []string }{
		onAWS + pools: {[]string{"suspend pool-a", "stop i-01 i-02", "terminate i-03 i-04"}, []string{"start i-01 i-02", "resume pool-a"}},
		onEKS + pools: {[]string{"resize pool-a {0 0 0}", "terminate i-03"}, []string{"resize pool-a {1 4 2}"}},
	} {
		r := newRig(t)
		r.apply(fields)
		r.groups["slipway-dev-pool-a"].Desired = 2
		r.scale("slipway-dev-pool-a")
		r.instances[len(r.instances)-1].InstanceLifecycle = types.InstanceLifecycleTypeSpot
		r.addStray()
		p, _ := r.open(fields)
		must(t, p.Stop(t.Context(), nil))
		expect(t, r.changes, c.stop)
		must(t, p.Stop(t.Context(), nil))

		p, _ = r.open(fields)
		expect(t, p.Stopped(), true)
		must(t, p.Start(t.Context(), nil))
		expect(t, r.changes, c.start)
		must(t, p.Start(t.Context(), nil))
		expect(t, p.Stopped(), false)
		expect(t, len(r.inGroup("slipway-dev-pool-a")), 2)
		r.expectNoChanges(fields)
	}
}
