//go:build e2e

package e2e

import (
	"slices"
	"testing"
)

const (
	fewestBadChanges  = 62
	fewestGoodChanges = 16
)

// faultTable is every case, in the order of a full run. Good changes stay in the
// spec, so the later cases run on an ever less usual cluster. Each also runs alone.
func faultTable() []faultCase {
	others := slices.Concat(
		interleave(workerCrashes(), workerFaults()),
		interleave(addonCases(), controllerCases()),
		withCLIKilled(slices.Concat(workerFaults(), controllerCases())),
		operatorCases(),
		goodWorkerChanges(),
	)
	// Controllers back off if the API server restarts twice in two minutes, so its cases are kept apart.
	return slices.Concat(refusals(), interleave(apiServerCases(), others), lastAPIServerCases())
}

// interleave spreads the few evenly among the many, and keeps the order of each.
func interleave(few, many []faultCase) []faultCase {
	var all []faultCase
	for i, one := range few {
		all = append(all, one)
		all = append(all, many[i*len(many)/len(few):(i+1)*len(many)/len(few)]...)
	}
	return all
}

// withCLIKilled returns a second run of the cases that ask for one.
func withCLIKilled(cases []faultCase) []faultCase {
	var again []faultCase
	for _, f := range cases {
		if f.alsoKilledOn != "" {
			f.name += "WithCLIKilled"
			f.killCLI = true
			again = append(again, f)
		}
	}
	return again
}

// TestFaults takes one cluster through every case. To pick some:
//
//	make e2e-faults RUN='TestFaults/(WrongClusterDNS|SecondIssuer)'
func TestFaults(t *testing.T) {
	table := faultTable()
	counts := newFaultBed(t, "faults", 15, 2).runAll(t, table)
	if counts.ran < len(table) {
		return
	}
	if bad := counts.refused + counts.undone; bad < fewestBadChanges {
		t.Errorf("%d bad changes were refused or undone, not at least %d", bad, fewestBadChanges)
	}
	if counts.accepted < fewestGoodChanges {
		t.Errorf("%d good changes were accepted, not at least %d", counts.accepted, fewestGoodChanges)
	}
}

// TestFaultSample is the part of TestFaults that fits into CI.
func TestFaultSample(t *testing.T) {
	table := faultTable()
	var sample []faultCase
	for _, name := range []string{
		"ServiceRangeChanged",
		"KubeletFlagUnknown",
		"WrongClusterDNS",
		"DeploymentControllerOff",
		"ForwardedPacketsDroppedWithCLIKilled",
		"AddonCrashLoops",
		"KubeletAsksForAServingCertificate",
		"NoScheduleTaint",
	} {
		i := slices.IndexFunc(table, func(f faultCase) bool { return f.name == name })
		if i < 0 {
			t.Fatalf("the table has no case %s", name)
		}
		sample = append(sample, table[i])
	}
	newFaultBed(t, "sample", 16, 2).runAll(t, sample)
}

// TestFaultSpecs needs no cluster. It finds a slip in the table in seconds, where a full run takes most of an hour.
func TestFaultSpecs(t *testing.T) {
	b := draftFaultBed(t, "specs", 15, 2)
	for _, f := range faultTable() {
		t.Run(f.name, func(t *testing.T) {
			b.writeFiles(t, f.files)
			b.writeSpec(t, patched(t, b.spec, f.given, f.patch))
			r := b.try(slipwayBin, "validate")
			if f.want == invalid || (f.want == refusedOrUndone && r.status != 0) {
				matches(t, r.fails(t), f.cause)
			} else {
				r.ok(t)
			}
		})
	}
}
