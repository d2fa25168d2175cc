package resolve_test

import (
	"fmt"
	"os"
	"testing"

	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem/problemtest"
)

func TestAUnitsDirectoryIsReadLikeSystemdsOwn(t *testing.T) {
	input, problems := compiletest.Load(t, `node: {unitsDir: units}
-- units/a.service --
-- units/a.service~ --
-- units/.a.service.swp --
-- units/README.md --
-- units/a.service.d/10-a.conf --
-- units/a.service.d/notes.txt --
-- units/service.d/10-all.conf --
`)
	if err := os.Symlink(os.DevNull, "units/b.timer"); err != nil {
		t.Fatal(err)
	}
	compiletest.Resolve(t, input, nil, problems)
	problemtest.Expect(t, problems, `warning: units/README.md: is neither a unit nor a NAME.d directory, and is left out
warning: units/a.service.d/notes.txt: does not end in .conf, and is left out`)
	got := ""
	for _, unit := range input.Cluster.Spec.Node.Units {
		got += fmt.Sprintf("%s file=%t masked=%t drop-ins=%d\n", unit.Name, unit.IsSet(), unit.IsMasked(), len(unit.DropIns))
	}
	problemtest.Equal(t, got, `a.service file=true masked=false drop-ins=1
b.timer file=false masked=true drop-ins=0
service file=false masked=false drop-ins=1
`)
}

func TestAMissingUnitsDirectoryIsAnError(t *testing.T) {
	input, problems := compiletest.Load(t, "node: {unitsDir: units}")
	compiletest.Resolve(t, input, nil, problems)
	problemtest.Expect(t, problems, "c.yaml:5:10: spec.node.unitsDir: units: no such file or directory")
}
