package apply_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	sim "slipway/internal/cluster/clustertest"
	"slipway/internal/cluster/plan"
)

const (
	shop    = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"
	orders  = "{apiVersion: example.test/v1, kind: Database, metadata: {name: orders, namespace: default}}"
	breaker = "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + sim.Bad + "}}"
)

func databases(version string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: databases.example.test},
  spec: {group: example.test, names: {kind: Database}, versions: [{name: ` + version + `, served: true}]},
  status: {conditions: [{type: Established, status: "True"}]}}`
}

func statefulSet(name string, replicas int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: %s, namespace: default}, spec: {replicas: %d,
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}, volumeClaimTemplates: [{metadata: {name: data}}]}}`, name, replicas)
}

func withAddon(objects ...string) sim.Spec {
	spec := onLocal(1, 1)
	spec.Addon = objects
	return spec
}

func words(result sim.Result) string { return strings.Join(strings.Fields(result.Text()), " ") }

func demandData(s *sim.Sim, has bool, claims ...string) {
	s.T.Helper()
	for _, claim := range claims {
		if s.HasData("default", claim) != has {
			s.T.Errorf("whether %s has its data is not %t", claim, has)
		}
	}
}

func TestWhatOwnsAClaimGoesLastAndOneWay(t *testing.T) {
	sim.Simulate(t, withAddon(databases("v1"), orders, statefulSet("store", 1), statefulSet("queue", 2)), func(s *sim.Sim) {
		s.Store("default", "data-store-0", "sim-web-1", "StatefulSet store")
		s.Store("default", "data-queue-1", "", "")
		s.Put("{apiVersion: v1, kind: ConfigMap, metadata: {name: between, namespace: default, ownerReferences: [{apiVersion: example.test/v1, " +
			"kind: Database, name: orders, uid: " + s.Field("Database", "default", "orders", "metadata", "uid").(string) + "}]}}")
		s.Store("default", "orders-1", "sim-web-1", "ConfigMap between")

		s.Spec.Addon = []string{databases("v1"), statefulSet("queue", 1), breaker}
		s.Contains(words(s.Fails(sim.Command{Limits: plan.Limits{NoOneWay: true}}, "cannot be undone")),
			"replace: claims of", "- the data of claim default/data-store-0 goes with StatefulSet default/store; one-way",
			"- the data of claim default/orders-1 goes with Database default/orders; one-way",
			"- the data of claim default/data-queue-1 goes with StatefulSet default/queue; one-way")
		s.Fails(sim.Command{}, "this would lose data")
		s.Fails(sim.Command{AllowDataLoss: true}, "x add-on app reverted")
		demandData(s, true, "data-store-0", "orders-1", "data-queue-1")

		s.Spec.Addon = s.Spec.Addon[:2]
		s.Converge()
		demandData(s, false, "data-store-0", "orders-1", "data-queue-1")
	})
}

func TestAnUnknownKindIsPrunedLastAndOneWay(t *testing.T) {
	sim.Simulate(t, withAddon(databases("v1"), orders), func(s *sim.Sim) {
		uid := s.Field("Database", "default", "orders", "metadata", "uid")
		s.Spec.Addon = []string{databases("v1"), breaker}
		s.Fails(reloadOnly(), "add-ons needs a restart")
		s.Fails(sim.Command{Limits: plan.Limits{NoOneWay: true}}, "cannot be undone (- Database default/orders)")
		if slices.ContainsFunc(s.Fails(sim.Command{}, "reverted").Calls, func(call sim.Call) bool {
			return strings.HasPrefix(call.Name, "DELETE /apis/example.test")
		}) || s.Field("Database", "default", "orders", "metadata", "uid") != uid {
			t.Error("it was deleted by a change that failed")
		}
	})
}

func TestAClaimThatCameAfterThePlanStopsThePrune(t *testing.T) {
	sim.Simulate(t, withAddon(statefulSet("store", 1)), func(s *sim.Sim) {
		s.Spec.Addon = nil
		s.Fails(sim.Command{Meanwhile: func(w *sim.World) { w.Store("default", "data-store-0", "", "StatefulSet store") }},
			"StatefulSet default/store would take PersistentVolumeClaim default/data-store-0 along, which the plan did not name; apply again")
		demandData(s, true, "data-store-0")
	})
}

func TestARevertLeavesAnObjectThatHasTakenOldDataOver(t *testing.T) {
	sim.Simulate(t, onLocal(1, 1), func(s *sim.Sim) {
		s.Store("default", "data-store-0", "", "")
		s.Spec.Addon = []string{statefulSet("store", 1), breaker}
		s.Fails(sim.Command{}, "x add-on app failed", "StatefulSet default/store: it stays, since taking it back would delete PersistentVolumeClaim default/data-store-0")
		demandData(s, true, "data-store-0")
	})
}

func TestANamespaceOrACRDStaysWhileTheSpecHasObjectsInIt(t *testing.T) {
	const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}}"
	sim.Simulate(t, withAddon(shop, claim, databases("v1"), orders), func(s *sim.Sim) {
		s.Spec.Addon = []string{claim, orders}
		s.Fails(sim.Command{}, "PersistentVolumeClaim shop/data is still in the spec, but would be deleted with Namespace shop",
			"Database default/orders is still in the spec, but would be deleted with CustomResourceDefinition databases.example.test")
	})
}

func TestThePlanNamesWhatANamespaceOrACRDStillHas(t *testing.T) {
	sim.Simulate(t, withAddon(shop, databases("v1")), func(s *sim.Sim) {
		s.Put(orders)
		s.Put("{apiVersion: v1, kind: Secret, metadata: {name: by-hand, namespace: shop}}")
		s.Store("default", "orders-1", "", "Database orders")
		s.Spec.Addon = nil
		s.Contains(words(s.Converge()), "- Secret shop/by-hand goes with Namespace shop", "- Database default/orders goes with CustomResourceDefinition",
			"- the data of claim default/orders-1 goes with CustomResourceDefinition")
	})
}

func TestAnObjectIsPrunedInWhicheverVersionIsServed(t *testing.T) {
	sim.Simulate(t, withAddon(databases("v1beta1"), strings.Replace(orders, "/v1", "/v1beta1", 1)), func(s *sim.Sim) {
		s.Spec.Addon = []string{databases("v1")}
		s.Put(databases("v1"))
		s.Converge()
		if s.Field("Database", "default", "orders", "kind") != nil {
			t.Error("it is still there")
		}
	})
}
