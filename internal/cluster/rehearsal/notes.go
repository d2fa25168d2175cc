package rehearsal

import (
	"fmt"
	"slices"

	"slipway/internal/config/problem"
)

// Notes say how a stand-in differs from the real cluster.
type Notes struct{ all []note }

type note struct {
	untried bool
	at      problem.Place
	text    string
}

func (n *Notes) replacef(at problem.Place, format string, args ...any) {
	n.all = append(n.all, note{false, at, fmt.Sprintf(format, args...)})
}

func (n *Notes) skipf(at problem.Place, format string, args ...any) {
	n.all = append(n.all, note{true, at, fmt.Sprintf(format, args...)})
}

// addOld adds what holds for the old spec alone.
func (n *Notes) addOld(old *Notes) {
	own := slices.Clone(n.all)
	for _, o := range old.all {
		if !slices.ContainsFunc(own, func(e note) bool { return e.text == o.text && e.at.Path() == o.at.Path() }) {
			n.all = append(n.all, o)
		}
	}
}

// Replaced lists what has a stand-in, in the order of the input.
func (n *Notes) Replaced() []string { return n.lines(false) }

// Untried lists what is left out.
func (n *Notes) Untried() []string { return n.lines(true) }

func (n *Notes) lines(untried bool) []string {
	var list problem.List
	for _, e := range n.all {
		if e.untried == untried {
			list.Warnf(e.at, "%s", e.text)
		}
	}
	return list.Warnings()
}
