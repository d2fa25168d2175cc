package guard

import "testing"

func TestAHungShutdownNamesTheUnitThatHoldsIt(t *testing.T) {
	const list = `5591 var.mount             stop  waiting
5560 slipway-guard.service start running
5602 stubborn.service      stop  running
5570 reboot.target         start waiting`
	if got, want := runningJobs(list), "systemd waits for stubborn.service to stop"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
