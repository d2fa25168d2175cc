package plan

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"slipway/internal/effect"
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
	p.writeSteps(w, paint)
	if !p.IsEmpty() {
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, p.summary())
}

func (p *Plan) writeSteps(w io.Writer, paint Paint) {
	for _, step := range p.Steps {
		fmt.Fprintln(w, paint("", columns(step.heading(), step.cost())))
		for _, line := range step.Changes {
			writeLine(line, w, paint)
		}
	}
	for _, node := range p.Unreachable {
		fmt.Fprintln(w, paint(diff.Minus, columns(node.Node, "unreachable: "+node.Cause)))
	}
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
	case s.Action == Remove || (s.Action == Add && !s.Disruption.Exceeds(Reload)):
		cost = string(s.Action)
	case s.Disruption == Restart && len(s.Restarts) > 0:
		cost += " " + strings.Join(s.Restarts, ", ")
	case s.Disruption != Reload:
		cost += ": " + s.Reason
	}
	if s.Drains {
		cost = "drain, " + cost
	}
	if s.Action == Add && s.Disruption.Exceeds(Reload) {
		cost = "add; " + cost
	}
	return cost
}

func writeLine(l effect.Effect, w io.Writer, paint Paint) {
	notes := []string{l.Note}
	if l.OneWay {
		notes = append(notes, "one-way")
	}
	if l.LosesData {
		notes = append(notes, "data loss")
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
		fmt.Fprintln(w, paint(diff.Op(text[:min(1, len(text))]), "      "+strings.Map(printable, text)))
	}
}

// printable keeps a file's content from steering the terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) && r != '\t' {
		return unicode.ReplacementChar
	}
	return r
}
