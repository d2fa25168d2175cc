package etcd

import "testing"

func TestAMemberIsCorruptIfAMajorityDiffersTwice(t *testing.T) {
	good, bad, other, compacted := hash{5, 1}, hash{5, 2}, hash{5, 3}, hash{9, 4}
	for name, c := range map[string]struct {
		looks [][]hash
		want  bool
	}{
		"once":                 {[][]hash{{good, good, bad}}, false},
		"twice":                {[][]hash{{good, good, bad}, {good, good, bad}}, true},
		"not in a row":         {[][]hash{{good, good, bad}, {good, good, good}, {good, good, bad}}, false},
		"another member":       {[][]hash{{bad, good, good}, {bad, good, good}}, false},
		"no majority":          {[][]hash{{good, other, bad}, {good, other, bad}}, false},
		"another's compaction": {[][]hash{{compacted, compacted, good}, {compacted, compacted, good}}, false},
	} {
		var a audit
		for _, look := range c.looks {
			a.judge(look)
		}
		if a.isCorrupt() != c.want {
			t.Errorf("%s: corrupt: %t", name, a.isCorrupt())
		}
	}
}
