package shape

import (
	"strings"
	"testing"
)

func TestReleasedKeysStayAsTheyAre(t *testing.T) {
	const released = "user data|the published ports|the image|instance types|subnets|the disk|spot|security groups|the mount at /var/lib/etcd"
	keys := []string{UserData, Ports, Image, InstanceType, Subnet, Disk, Spot, SecurityGroups, Mount("/var/lib/etcd")}
	if got := strings.Join(keys, "|"); got != released {
		t.Errorf("a changed key replaces every node that has it:\n got: %s\nwant: %s", got, released)
	}
}
