package agent

import "testing"

func TestAHungShutdownNamesTheUnitThatHoldsIt(t *testing.T) {
	const list = "5591 var.mount        stop  waiting\n5602 stubborn.service stop  running\n5570 reboot.target    start waiting"
	if got, want := runningJobs(list), "systemd waits for stubborn.service to stop"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
