package compile_test

import (
	"testing"

	"slipway/internal/config/compile"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/config/spec"
)

func TestForwardsLeaveTheRestOfTheCorefileAlone(t *testing.T) {
	const own = "# mine, for $1\n.:53 {\n    forward . /etc/resolv.conf\n}\n"
	first := compile.WithForwards(own, spec.DNS{Forward: map[string]spec.Values{"old.example": {"10.0.0.9"}}})
	second := compile.WithForwards(first, spec.DNS{Forward: map[string]spec.Values{"Corp.Example.": {"10.0.0.2", "10.0.0.3:5353"}}})
	problemtest.Equal(t, second, `# BEGIN kubernetes.dns.forward of Slipway's spec
corp.example:53 {
    errors
    cache 30
    forward . 10.0.0.2 10.0.0.3:5353
}
# END kubernetes.dns.forward
`+own)
	problemtest.Equal(t, compile.WithForwards(second, spec.DNS{}), own)
}
