package plan_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	sim "slipway/internal/cluster/clustertest"
	"slipway/internal/cluster/plan"
	"slipway/internal/config/problem/problemtest"
)

// review writes the Sim's plan as a file has it, and reads that back.
func review(s *sim.Sim) (plan.Saved, string) {
	data, err := json.Marshal(s.Plan().Saved())
	problemtest.ExpectError(s.T, err, "")
	saved, err := plan.ParseSaved("plan.json", data)
	problemtest.ExpectError(s.T, err, "")
	return saved, string(data)
}

func TestASavedPlanHoldsUntilSomethingMoves(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: VALUE}}"
	for name, c := range map[string]struct {
		move func(*sim.Sim)
		want []string
	}{
		"nothing":             {func(*sim.Sim) {}, nil},
		"the spec":            {func(s *sim.Sim) { s.Spec.Pools[0].File = "other" }, []string{"the spec has changed", "what pool web gets has changed", "+       + other"}},
		"a secret's value":    {func(s *sim.Sim) { s.Spec.Pools[0].Secret = "hunter3" }, []string{"what pool web gets has changed"}},
		"an add-on's Secret":  {func(s *sim.Sim) { s.Spec.Addon = []string{strings.Replace(secret, "VALUE", "b3RoZXI=", 1)} }, []string{"add-on app has changed"}},
		"a node, by hand":     {func(s *sim.Sim) { s.EditByHand("sim-web-2", sim.BootFile) }, []string{"the steps differ", "drain, reboot"}},
		"an object, by hand":  {func(s *sim.Sim) { s.Delete("DaemonSet", "kube-system", "kube-proxy") }, []string{"+   + DaemonSet kube-system/kube-proxy"}},
		"a node goes away":    {func(s *sim.Sim) { s.SetPower("sim-web-1", false) }, []string{"+ sim-web-1 is unreachable"}},
		"it has been applied": {func(s *sim.Sim) { s.Converge() }, []string{"- web (2 nodes, one at a time)"}},
		"another was applied": {func(s *sim.Sim) {
			s.Spec.Pools[0].Secret = "other"
			s.Converge()
			s.Spec.Pools[0].Secret = "hunter2"
		}, []string{"sim-web-1 has another Revision"}},
	} {
		t.Run(name, func(t *testing.T) {
			spec := local(1)
			spec.Pools[0].BootFile = "one"
			sim.Simulate(t, spec, func(s *sim.Sim) {
				s.Spec.Pools[0].File, s.Spec.Pools[0].Secret = "new", "hunter2"
				s.Spec.Addon = []string{strings.Replace(secret, "VALUE", "aHVudGVyMg==", 1)}
				saved, file := review(s)
				if strings.Contains(file, "hunter2") || strings.Contains(file, "aHVudGVy") || strings.Contains(file, s.Plan().Seen.Record.DigestKey) {
					s.T.Errorf("the file holds a secret: %s", file)
				}
				c.move(s)
				if err := saved.Check(s.Plan().Saved()); (err == nil) != (c.want == nil) {
					s.T.Errorf("got %v", err)
				} else if err != nil {
					s.Contains(err.Error(), append(c.want, "the plan no longer holds; plan again; nothing was changed")...)
				}
			})
		})
	}
}

func TestASavedPlanCanCreateACluster(t *testing.T) {
	for _, provider := range []string{"local", "aws"} {
		synctest.Test(t, func(t *testing.T) {
			s := &sim.Sim{World: sim.NewWorld(), T: t, Spec: on(provider, sim.Pool{Name: "web", Count: 1, Secret: "hunter2", File: "one", UserData: "true"})}
			saved, _ := review(s)
			problemtest.ExpectError(t, saved.Check(s.Plan().Saved()), "")
			s.Spec.Pools[0].File = "two"
			s.Contains(fmt.Sprint(saved.Check(s.Plan().Saved())), "what pool web gets has changed")
			s.Converge()
			problemtest.ExpectError(t, saved.Check(s.Plan().Saved()), "the cluster has been created or deleted since the plan was made; plan again; nothing was changed")
		})
	}
}

func TestOtherFilesAreNoPlans(t *testing.T) {
	for data, want := range map[string]string{
		"kind: Cluster":                "a is no plan file: invalid character 'k' looking for beginning of value; make one with slipway plan --out",
		`{"cluster":"a","steps":[]}`:   "a is no plan file; make one with slipway plan --out",
		`{"format":1}`:                 "a is no plan file; make one with slipway plan --out",
		`{"format":2,"plan":"future"}`: "a has format 2, but this Slipway reads up to 1; use a newer Slipway",
	} {
		_, err := plan.ParseSaved("a", []byte(data))
		problemtest.ExpectError(t, err, want)
	}
}
