package progress

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Style is a terminal's code for a colour or a weight. The zero one is plain.
type Style string

// Styles for Paint.
const (
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// IsTerminal reports whether a stream is one that can be drawn on.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Paint colours text for a stream, if that is a terminal and the user wants colour.
func Paint(w io.Writer, style Style, text string) string {
	if !IsTerminal(w) || os.Getenv("NO_COLOR") != "" || style == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[m"
}
