package repair_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"

	core "k8s.io/api/core/v1"

	"slipway/internal/agent/repair"
	"slipway/internal/node/protocol"
)

// nodes takes a word for each pool, with a letter for each node. A capital is NotReady.
func nodes(pools string) (list []core.Node) {
	for pool, word := range strings.Fields(pools) {
		for _, letter := range word {
			var node core.Node
			node.Name, node.Labels = strings.ToLower(string(letter)), map[string]string{protocol.PoolLabel: strconv.Itoa(pool)}
			if unicode.IsLower(letter) {
				node.Status.Conditions = []core.NodeCondition{{Type: core.NodeReady, Status: core.ConditionTrue}}
			}
			list = append(list, node)
		}
	}
	return list
}

func TestSuspects(t *testing.T) {
	for name, c := range map[string]struct {
		minutes []string
		want    string
	}{
		"all are Ready":                   {[]string{"abc"}, ""},
		"a lone node":                     {[]string{"A", "A"}, "a 1m0s;"},
		"a recovery starts the time anew": {[]string{"Abc", "abc", "Abc"}, "a 0s;"},
		"the longest of each pool":        {[]string{"aBcdef ghi", "ABcdef Ghi"}, "b 1m0s;g 0s;"},
		"a whole pool":                    {[]string{"AB cdefghi"}, ""},
		"one of every pool":               {[]string{"Ab Cd Ef"}, ""},
	} {
		var watch repair.Watch
		var got string
		for minute, pools := range c.minutes {
			got = ""
			for _, suspect := range watch.Suspects(nodes(pools), time.Unix(int64(60*minute), 0)) {
				got += fmt.Sprintf("%s %s;", suspect.Node.Name, suspect.NotReadyFor)
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
