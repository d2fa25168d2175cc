package plan

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"slipway/internal/sys/diff"
)

const (
	noteColumn    = 46
	mostDiffLines = 40
)

// Paint colours a line that starts with the given sign; "" is a heading.
type Paint func(sign diff.Op, text string) string

// Write prints the plan for people.
func (p *Plan) Write(w io.Writer, paint Paint) {
	for _, step := range p.Steps {
		fmt.Fprintln(w, paint("", columns(step.heading(), step.cost())))
		for _, line := range step.Changes {
			writeLine(line, w, paint)
		}
	}
	for _, node := range p.Unreachable {
		fmt.Fprintln(w, paint(diff.Minus, columns(node.Node, "unreachable: "+node.Cause)))
	}
	if !p.IsEmpty() {
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, p.summary())
}

func columns(left, right string) string {
	return strings.TrimRight(fmt.Sprintf("%-*s %s", noteColumn-1, left, right), " ")
}

func (s Step) heading() string {
	if s.Pool == "" {
		return s.Subject
	}
	pace := ""
	switch {
	case len(s.Nodes) < 2 || s.Batch == 0:
	case s.Batch == 1 || len(s.Nodes) == 2:
		pace = ", one at a time"
	default:
		pace = fmt.Sprintf(", 1 and then %d at a time", min(s.Batch, len(s.Nodes)-1))
	}
	return fmt.Sprintf("%s (%s%s)", s.Pool, Count(len(s.Nodes), "node"), pace)
}

func (s Step) cost() string {
	cost := string(s.Disruption)
	switch {
	case s.Action == Add || s.Action == Remove:
		cost = string(s.Action)
	case s.Disruption == Restart && len(s.Restarts) > 0:
		cost += " " + strings.Join(s.Restarts, ", ")
	case s.Disruption != Reload:
		cost += ": " + s.Reason
	}
	if s.Drains {
		return "drain, " + cost
	}
	return cost
}

func writeLine(l diff.Line, w io.Writer, paint Paint) {
	notes := []string{l.Note}
	if l.OneWay {
		notes = append(notes, "one-way")
	}
	if l.Nodes != nil {
		notes = append(notes, "on "+strings.Join(l.Nodes, ", "))
	}
	notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" })
	fmt.Fprintln(w, paint(l.Op, columns("  "+string(l.Op)+" "+l.What, strings.Join(notes, "; "))))
	for i, text := range l.Diff {
		if i == mostDiffLines {
			fmt.Fprintf(w, "      and %s more; -o json has all\n", Count(len(l.Diff)-i, "line"))
			break
		}
		fmt.Fprintln(w, paint(diff.Op(text[:1]), "      "+strings.Map(printable, text)))
	}
}

// printable keeps a file's content from steering the terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) && r != '\t' {
		return unicode.ReplacementChar
	}
	return r
}

func (p *Plan) summary() string {
	if len(p.Steps) == 0 && len(p.Unreachable) > 0 {
		return "No changes on the nodes that could be reached."
	} else if len(p.Steps) == 0 {
		return "No changes. The cluster is as the spec has it."
	}
	nodes := map[Action][]string{}
	rebooted := 0
	for _, step := range p.Steps {
		if step.Action == Mark {
			step.Action = Change
		}
		nodes[step.Action] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(nodes[step.Action], step.Nodes))))
		if step.Disruption == Reboot {
			rebooted += len(step.Nodes)
		}
	}
	if p.New {
		return fmt.Sprintf("The cluster %s is created with %s.", p.Cluster, Count(len(nodes[Add]), "node"))
	}
	text := "No node changes in place"
	if changed := len(nodes[Change]); changed > 0 {
		text = Count(changed, "node") + verb(changed, " changes", " change") + " in place"
	}
	text += "; " + clause(rebooted, "reboots", "reboot") + ", " + clause(len(nodes[ReplaceNodes]), "is replaced", "are replaced")
	for _, more := range []struct {
		action Action
		word   string
	}{{Add, "added"}, {Remove, "removed"}} {
		if n := len(nodes[more.action]); n > 0 {
			text += ", " + clause(n, "is "+more.word, "are "+more.word)
		}
	}
	return text + "."
}

func verb(n int, one, many string) string {
	if n > 1 {
		return many
	}
	return one
}

func clause(n int, one, many string) string {
	if n == 0 {
		return "none " + one
	}
	return fmt.Sprint(n, " ", verb(n, one, many))
}
