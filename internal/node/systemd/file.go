package systemd

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
)

// Setting is one Key=Value line of a unit file.
type Setting struct{ Section, Key, Value string }

// File is a parsed unit file or drop-in. Keys may repeat.
type File []Setting

// Fault is a mistake in a unit file. Its text never quotes the file, which
// may have come from a secret.
type Fault struct {
	Line int
	Text string
}

var keyPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]*$`)

// Parse reads the file of a unit of the given type. It is written here since
// go-systemd's parser gives no line numbers and skips lines that it cannot read.
func Parse(kind, text string) (File, []Fault) {
	var file File
	var faults []Fault
	section := ""
	for _, line := range logicalLines(text) {
		fault := func(format string, args ...any) {
			faults = append(faults, Fault{line.number, fmt.Sprintf(format, args...)})
		}
		key, value, isSetting := strings.Cut(line.text, "=")
		key = strings.TrimSpace(key)
		switch {
		case strings.HasPrefix(line.text, "["):
			section = strings.Trim(line.text, "[]")
			if !strings.HasSuffix(line.text, "]") {
				fault("a section header must end with ]")
			} else if !slices.Contains(sections(kind), section) && !strings.HasPrefix(section, "X-") {
				fault("a %s unit has no such section; use [%s]", kind, strings.Join(sections(kind), "], ["))
			}
		case !isSetting || !keyPattern.MatchString(key):
			fault(`not a Key=Value setting; end the line before with \ to continue it`)
		case section == "":
			fault("a setting comes before any section header; add one such as [%s]", sections(kind)[1])
		default:
			file = append(file, Setting{section, key, strings.TrimSpace(value)})
		}
	}
	return file, faults
}

func sections(kind string) []string {
	if kind == "" || kind == "target" || kind == "device" {
		return []string{"Unit", "Install"}
	}
	return []string{"Unit", strings.ToUpper(kind[:1]) + kind[1:], "Install"}
}

type logicalLine struct {
	number int
	text   string
}

// logicalLines drops comments and joins continued lines.
func logicalLines(text string) []logicalLine {
	var lines []logicalLine
	continues := false
	for i, raw := range strings.Split(text, "\n") {
		line := strings.TrimSpace(raw)
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
			continue
		}
		more := (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1
		if more {
			line = line[:len(line)-1]
		}
		if continues {
			lines[len(lines)-1].text += " " + line
		} else if line != "" || more {
			lines = append(lines, logicalLine{i + 1, line})
		}
		continues = more
	}
	return lines
}

// Values returns a list setting's values; an empty assignment resets the list.
func (f File) Values(section, key string) []string {
	var values []string
	for _, s := range f {
		if s.Section != section || s.Key != key {
			continue
		}
		values = append(values, s.Value)
		if s.Value == "" {
			values = nil
		}
	}
	return values
}

// Value returns a setting's last value, or "".
func (f File) Value(section, key string) string {
	if values := f.Values(section, key); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// Installs reports whether enabling the unit makes it start at boot.
func (f File) Installs() bool {
	return f.Value("Install", "WantedBy")+f.Value("Install", "RequiredBy")+f.Value("Install", "UpheldBy") != ""
}

// Starts lists the units that the unit called name pulls in or triggers.
func (f File) Starts(name string) []string {
	var started []string
	for _, key := range []string{"Wants", "Requires", "BindsTo", "Upholds", "OnFailure", "OnSuccess"} {
		started = append(started, strings.Fields(strings.Join(f.Values("Unit", key), " "))...)
	}
	switch stem, kind := split(name); kind {
	case "timer", "path", "socket":
		if target := f.Value("Timer", "Unit") + f.Value("Path", "Unit") + f.Value("Socket", "Service"); target != "" {
			return append(started, target)
		}
		return append(started, stem+".service")
	case "automount":
		return append(started, stem+".mount")
	default:
		return started
	}
}

// Section builds one section from alternating keys and values.
func Section(name string, keysAndValues ...string) File {
	var file File
	for pair := range slices.Chunk(keysAndValues, 2) {
		file = append(file, Setting{Section: name, Key: pair[0], Value: pair[1]})
	}
	return file
}

// Format writes sections as the text of a unit file.
func Format(sections ...File) []byte {
	var options []*unit.UnitOption
	for _, s := range slices.Concat(sections...) {
		options = append(options, unit.NewUnitOption(s.Section, s.Key, s.Value))
	}
	text, _ := io.ReadAll(unit.Serialize(options)) // Reads from memory.
	return text
}
