package spec

import (
	"strings"

	"slipway/internal/config/problem"
)

// iopsLimits are what EBS takes of each type: the least, the most, and the most for each GiB.
var iopsLimits = map[string]struct{ least, most, perGiB int }{"gp3": {3000, 80000, 500}, "io1": {100, 64000, 50}, "io2": {100, 256000, 1000}}

func (m *Machines) checkDisk(at problem.Place, region string, problems *problem.List) {
	if m.DiskType != "" {
		checkChoice(&m.DiskType, at.Field("diskType"), problems, "gp3", "gp2", "io1", "io2", "standard")
	}
	gib, kind := m.Disk()
	if gib < 20 || gib > 16384 {
		problems.Errorf(at.Field("diskGiB"), "must be from 20 to 16384")
	}
	limits, takesIOPS := iopsLimits[kind]
	switch most := min(limits.most, limits.perGiB*gib); {
	case m.DiskIOPS == nil:
	case !takesIOPS:
		problems.Errorf(at.Field("diskIOPS"), "cannot be chosen for %s; use diskType gp3, io1 or io2", kind)
	case *m.DiskIOPS < limits.least || *m.DiskIOPS > most:
		problems.Errorf(at.Field("diskIOPS"), "must be from %d to %d for %d GiB of %s", limits.least, most, gib, kind)
	}
	switch iops := max(m.IOPS(), 3000); {
	case m.DiskThroughput == nil:
	case kind != "gp3":
		problems.Errorf(at.Field("diskThroughput"), "cannot be chosen for %s; use diskType gp3", kind)
	case *m.DiskThroughput < 125 || *m.DiskThroughput > min(iops/4, 2000):
		problems.Errorf(at.Field("diskThroughput"), "must be from 125 to %d with %d IOPS", min(iops/4, 2000), iops)
	}
	checkKMSKey(m.KMSKey, region, at.Field("kmsKey"), problems)
}

func checkKMSKey(key, region string, at problem.Place, problems *problem.List) {
	if key == "" {
		return
	}
	checkARN(key, "KMS key", at, problems)
	if arnPatterns["KMS key"].MatchString(key) && !strings.Contains(key, ":"+region+":") {
		problems.Errorf(at, "is of another region than %s, where it is used", region)
	}
}
