package host

import (
	"slices"
	"testing"
)

func TestAPanicIsNotHiddenByItsStack(t *testing.T) {
	const cause = "panic: unrecognized feature gate: NoSuchGate"
	log := []string{"starting", cause, "", "goroutine 1 [running]:", "main.main()", "kubelet.go:37 +0x2a"}
	if got := withoutStack(log); !slices.Equal(got, []string{cause}) {
		t.Errorf("got %q", got)
	}
	if plain := []string{"starting", "no licence key"}; !slices.Equal(withoutStack(plain), plain) {
		t.Errorf("got %q", withoutStack(plain))
	}
}
