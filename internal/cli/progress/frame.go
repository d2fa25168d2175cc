package progress

import (
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/clipperhouse/displaywidth"
)

const tick = 100 * time.Millisecond

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// frame lays the live lines out. None may wrap or scroll away, or it could not be erased.
func frame(out io.Writer, tasks []task, width, height int, now time.Time) []string {
	width-- // Some terminals wrap as soon as the last column is filled.
	shown := tasks
	if room := max(height-2, 1); len(tasks) > room {
		shown = tasks[:room-1]
	}
	column := 0
	for _, t := range shown {
		column = max(column, displaywidth.String(t.subject))
	}
	turn := string(spinner[now.UnixMilli()/tick.Milliseconds()%int64(len(spinner))])
	var lines []string
	for _, t := range shown {
		clock := " " + now.Sub(t.began).Truncate(time.Second).String()
		room := width - len(clock) - len("* ")
		if room < 1 {
			lines = append(lines, turn)
			continue
		}
		subject := cut(t.subject, room)
		gap := strings.Repeat(" ", max(column-displaywidth.String(subject), 0)+2)
		message := cut(oneLine(t.message), room-displaywidth.String(subject+gap))
		if message == "" {
			gap = ""
		}
		lines = append(lines, turn+" "+Paint(out, Bold, subject)+gap+message+Paint(out, Faint, clock))
	}
	if hidden := len(tasks) - len(shown); hidden > 0 {
		lines = append(lines, cut(fmt.Sprintf("  and %d more", hidden), width))
	}
	return lines
}

func cut(text string, width int) string {
	if width < 1 {
		return ""
	}
	return displaywidth.TruncateString(text, width, "…")
}

// oneLine keeps a message, which may quote a program, from moving the cursor.
func oneLine(message string) string {
	message, _, _ = strings.Cut(message, "\n")
	return strings.Join(strings.FieldsFunc(message, unicode.IsControl), " ")
}
