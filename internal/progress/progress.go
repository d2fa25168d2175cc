// Package progress shows work under way: live on a terminal, and as plain
// lines anywhere else.
package progress

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// Colours for Paint.
var (
	Bold   = ansi.NewStyle().Bold()
	Green  = ansi.NewStyle().ForegroundColor(ansi.Green)
	Yellow = ansi.NewStyle().ForegroundColor(ansi.Yellow)
	Red    = ansi.NewStyle().ForegroundColor(ansi.Red)
)

// IsTerminal reports whether a stream is one that can be drawn on.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Paint colours text for a stream, if that is a terminal and the user wants colour.
func Paint(w io.Writer, style ansi.Style, text string) string {
	if !IsTerminal(w) || os.Getenv("NO_COLOR") != "" || style == nil {
		return text
	}
	return style.Styled(text)
}

// Board has a line for each subject that is being worked on.
type Board struct {
	out  io.Writer
	live bool

	mu     sync.Mutex
	active []task
	drawn  int
	ticker *time.Timer
}

type task struct {
	subject, message string
	began            time.Time
}

// New returns a board that writes to out.
func New(out io.Writer) *Board { return &Board{out: out, live: IsTerminal(out)} }

// Progress says what a subject is doing now.
func (b *Board) Progress(subject, message string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.active, func(t task) bool { return t.subject == subject })
	if i < 0 {
		i, b.active = len(b.active), append(b.active, task{subject: subject, began: time.Now()})
	}
	if b.active[i].message == message {
		return
	}
	if b.active[i].message = message; b.live {
		b.redraw("")
	} else {
		fmt.Fprintf(b.out, "%s: %s\n", subject, message)
	}
}

// Done ends a subject's line, with a last message or none.
func (b *Board) Done(subject, message string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.active = slices.DeleteFunc(b.active, func(t task) bool { return t.subject == subject })
	switch {
	case message == "":
		b.redraw("")
	case b.live:
		b.redraw(Paint(b.out, Green, "✓") + " " + subject + " " + message + "\n")
	default:
		b.redraw(subject + ": " + message + "\n")
	}
}

// Warn prints a warning above the live lines.
func (b *Board) Warn(message string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.redraw(Paint(b.out, Yellow, "warning:") + " " + message + "\n")
}

// Clear takes all live lines away, before other output.
func (b *Board) Clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.active = nil
	b.redraw("")
}

// redraw prints what stays, and below it the live lines.
func (b *Board) redraw(stays string) {
	if !b.live {
		_, _ = io.WriteString(b.out, stays)
		return
	}
	var frame strings.Builder
	if b.drawn > 0 {
		frame.WriteString("\r" + ansi.CursorUp(b.drawn) + ansi.EraseScreenBelow)
	}
	frame.WriteString(stays)
	width, height := b.size()
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	b.drawn = min(len(b.active), max(height-2, 1))
	for _, t := range b.active[:b.drawn] {
		elapsed := time.Since(t.began)
		message, _, _ := strings.Cut(t.message, "\n")
		line := fmt.Sprintf("%c %s %s (%ds)", spinner[int(elapsed/tick)%len(spinner)], Paint(b.out, Bold, t.subject), message, int(elapsed.Seconds()))
		frame.WriteString(ansi.Truncate(line, width-1, "…") + "\n")
	}
	_, _ = io.WriteString(b.out, frame.String())
	if b.ticker == nil && b.drawn > 0 {
		b.ticker = time.AfterFunc(tick, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.ticker = nil
			b.redraw("")
		})
	}
}

const tick = 100 * time.Millisecond

func (b *Board) size() (width, height int) {
	if file, ok := b.out.(*os.File); ok {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width, height
		}
	}
	return 80, 24
}
