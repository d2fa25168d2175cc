package compile_test

import (
	"testing"

	"slipway/internal/node/revision"
)

const (
	installed = "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n"
	bare      = "[Service]\nExecStart=/bin/true\n"
	unitsDir  = "node: {unitsDir: units}\n"
)

func TestUnitsStartByTheirInstallSection(t *testing.T) {
	r := controlPlane(t, `node:
    unitsDir: units
    units: [{name: worker@a.service}, {name: off.service, enable: false}, {name: apt-daily.timer, mask: true}]
-- units/app.service --
`+installed+"-- units/off.service --\n"+installed+"-- units/worker@.service --\n"+installed+"-- units/beat.service --\n"+bare+`-- units/beat.timer --
[Timer]
OnBootSec=1
[Install]
WantedBy=timers.target
-- units/worker@.service.d/10-nice.conf --
[Service]
Nice=5
`)
	states := r.UnitStates()
	for name, want := range map[string]revision.UnitState{"app.service": revision.On, "beat.timer": revision.On, "beat.service": revision.Triggered,
		"worker@a.service": revision.On, "worker@.service": "", "off.service": revision.Off, "apt-daily.timer": revision.Off} {
		if states[name] != want {
			t.Errorf("%s is %q, want %q", name, states[name], want)
		}
	}
	expect(t, fileAt(t, r, "/etc/systemd/system/apt-daily.timer").Link, "/dev/null")
	expect(t, fileAt(t, r, "/etc/systemd/system/worker@.service.d/10-nice.conf").Restart, []string{"worker@a.service"})
}

func TestAUnitSavedOnWindowsReachesSystemdClean(t *testing.T) {
	r := controlPlane(t, unitsDir+"-- units/a.service --\n\ufeff[Service]\r\nExecStart=/bin/true\r\n")
	expect(t, string(fileAt(t, r, "/etc/systemd/system/a.service").Content), bare)
}

func TestUnitsThatWouldNotWorkAreReported(t *testing.T) {
	t.Setenv("MOUNT_UNIT", "[Mount]\nWhere=/MARKER\n[Install]\nWantedBy=local-fs.target")
	expectReports(t, []report{
		{"empty", "node: {units: [{name: a.service, content: '', enable: true}]}", "c.yaml:5:18: spec.node.units[0]: the unit file is empty, which would mask the unit; to do that, write mask: true"},
		{"nothing starts it", unitsDir + "-- units/a.service --\n" + bare, "warning: units/a.service: a.service has no [Install] and no unit here starts it, so it will not run; add WantedBy=multi-user.target under [Install]"},
		{"only a name", "node: {units: [{name: a.service}]}", "warning: c.yaml:5:18: spec.node.units[0]: names a.service but changes nothing; to start it, write enable: true"},
		{"syntax in a file", unitsDir + "-- units/a.service --\n" + installed + "oops\n", `units/a.service:5:1: not a Key=Value setting; end the line before with \ to continue it`},
		{"CR alone", "node: {units: [{name: a.service, enable: true, content: \"# A\\r[Service]\\r\"}]}",
			"c.yaml:5:18: spec.node.units[0]: its content ends its lines with CR alone, which systemd and shells take for one line; save it with LF"},
		{"syntax in place", "node: {units: [{name: a.service, dropIns: [{name: a.conf, content: Nice=5}]}]}", "c.yaml:5:61: spec.node.units[0].dropIns[0].content: line 1: a setting comes before any section header; add one such as [Service]"},
		{"mount name", unitsDir + "-- units/mnt-a-b.mount --\n[Mount]\nWhere=/mnt/a-b\n[Install]\nWantedBy=local-fs.target\n", `units/mnt-a-b.mount: name: systemd demands that a unit with Where=/mnt/a-b be named mnt-a\x2db.mount; rename it`},
		{"a secret mount is not quoted", "node: {units: [{name: a.mount, from: {env: MOUNT_UNIT}}]}", "c.yaml:5:19: spec.node.units[0].name: systemd demands that the unit be named after its Where; systemd-escape --path gives the name"},
		{"template enabled", "node: {units: [{name: a@.service, enable: true}]}", "c.yaml:5:37: spec.node.units[0].enable: only an instance can be enabled; add a unit named like a@main.service"},
		{"kubelet masked", "node: {units: [{name: kubelet.service, mask: true}]}", "c.yaml:5:18: spec.node.units[0]: a node cannot run without kubelet.service; leave it enabled"},
	})
}
