package apt

import (
	"slices"
	"testing"

	"slipway/internal/node/protocol"
)

func TestASimulationNamesEachPackage(t *testing.T) {
	got := parseSimulation(`Calculating upgrade...
The following packages will be upgraded:
  libc6 linux-image-amd64
Inst linux-image-6.12.9-amd64 (6.12.9-1 Debian:13/stable [amd64])
Inst libc6:i386 [2.41-12] (2.41-12+deb13u1 Debian:13.1/stable, Debian-Security:13/stable-security [i386]) [libc6:amd64 ]
Conf libc6:i386 (2.41-12+deb13u1 Debian:13.1/stable [i386])
Inst bsdutils [1:2.41-4] (1:2.41-5 Debian:13/stable [amd64])
`)
	want := []protocol.Package{{Name: "bsdutils", From: "1:2.41-4", To: "1:2.41-5"}, {Name: "libc6:i386", From: "2.41-12", To: "2.41-12+deb13u1"}, {Name: "linux-image-6.12.9-amd64", To: "6.12.9-1"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWhichPackagesNeedAReboot(t *testing.T) {
	for name, want := range map[string]bool{"linux-image-6.12.9-amd64": true, "libc6:i386": true, "systemd": true, "intel-microcode": true,
		"libc6-dev": false, "systemd-timesyncd": false, "linux-libc-dev": false, "jq": false} {
		if got := NeedsReboot([]protocol.Package{{Name: "curl"}, {Name: name}}); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
