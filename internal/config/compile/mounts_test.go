package compile_test

import (
	"slices"
	"strings"
	"testing"

	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
)

func unitAt(t *testing.T, r *revision.Revision, kind, path string) systemd.File {
	t.Helper()
	unit, faults := systemd.Parse(kind, string(fileAt(t, r, path).Content))
	if faults != nil {
		t.Fatal(faults)
	}
	return unit
}

func TestEFSIsMountedUnderItsEscapedNameBeforeKubelet(t *testing.T) {
	const name = `mnt-shared\x2ddata.mount`
	r := controlPlane(t, "node: {mounts: [{path: /mnt/shared-data/, efs: fs-01234567, region: cn-north-1, options: ro}]}")
	unit := unitAt(t, r, "mount", "/etc/systemd/system/"+name)
	expect(t, []string{unit.Value("Mount", "What"), unit.Value("Mount", "Where"), unit.Value("Mount", "Type")},
		[]string{"fs-01234567.efs.cn-north-1.amazonaws.com.cn:/", "/mnt/shared-data", "nfs4"})
	if options := unit.Value("Mount", "Options"); !strings.HasPrefix(options, "nfsvers=4.1,") || !strings.HasSuffix(options, ",_netdev,ro") {
		t.Errorf("Options=%s", options)
	}
	expect(t, r.UnitStates()[name], revision.On)
	expect(t, slices.Contains(r.Packages, "nfs-common"), true)
	expect(t, unitAt(t, r, "service", paths.SystemUnitDir+"/kubelet.service.d/00-slipway-mounts.conf").Value("Unit", "After"), name)
}

func TestAPercentSignIsNoSpecifier(t *testing.T) {
	r := controlPlane(t, "node: {mounts: [{path: /a, what: tmpfs, options: [size=10%, nodev]}], proxy: {http: 'http://p.test/%41'}}")
	expect(t, unitAt(t, r, "mount", "/etc/systemd/system/a.mount").Value("Mount", "Options"), "size=10%%,nodev")
	proxy := unitAt(t, r, "service", paths.SystemUnitDir+"/containerd.service.d/00-slipway-proxy.conf")
	expect(t, proxy.Values("Service", "Environment")[0], `"HTTP_PROXY=http://p.test/%%41"`)
}
