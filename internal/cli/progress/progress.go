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

	"golang.org/x/term"
)

// Board has a line for each subject that is being worked on.
type Board struct {
	out  io.Writer
	live bool

	mu     sync.Mutex
	active []task
	drawn  int
	ticker *time.Timer
	// reminder runs off a terminal, from the last line on.
	reminder *time.Timer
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
	b.active[i].message = message
	if b.live {
		b.redraw("")
	} else {
		b.print(subject + ": " + message + "\n")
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

// longestSilence is how long a log may show nothing while there is work under way.
const longestSilence = 15 * time.Second

// print writes lines off a terminal.
func (b *Board) print(lines string) {
	if b.reminder != nil && (lines != "" || len(b.active) == 0) {
		b.reminder.Stop()
	}
	if lines == "" {
		return
	}
	_, _ = io.WriteString(b.out, lines)
	if len(b.active) > 0 {
		b.reminder = time.AfterFunc(longestSilence, b.remind)
	}
}

// remind repeats the line of the newest subject. The older ones are mostly waiting for it.
func (b *Board) remind() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.active) > 0 {
		t := b.active[len(b.active)-1]
		b.print(fmt.Sprintf("%s: %s (%s so far)\n", t.subject, oneLine(t.message), time.Since(t.began).Round(time.Second)))
	}
}

// redraw prints what stays, and below it the live lines.
func (b *Board) redraw(stays string) {
	if !b.live {
		b.print(stays)
		return
	}
	var text strings.Builder
	if b.drawn > 0 {
		text.WriteString("\r" + eraseLine + strings.Repeat(lineUp+eraseLine, b.drawn))
	}
	text.WriteString(stays)
	width, height := b.size()
	lines := frame(b.out, b.active, width, height, time.Now())
	for _, line := range lines {
		text.WriteString(line + "\n")
	}
	b.drawn = len(lines)
	_, _ = io.WriteString(b.out, text.String())
	if b.ticker == nil && b.drawn > 0 {
		b.ticker = time.AfterFunc(tick, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.ticker = nil
			b.redraw("")
		})
	}
}

// Lines are erased one by one: tmux saves a screen that is erased at once in its history.
const lineUp, eraseLine = "\x1b[A", "\x1b[2K"

func (b *Board) size() (width, height int) {
	if file, ok := b.out.(*os.File); ok {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width, height
		}
	}
	return 80, 24
}
