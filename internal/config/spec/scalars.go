package spec

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Mode is a file's permission bits.
type Mode uint32

var modePattern = regexp.MustCompile(`^(0o?)?([0-7]{3,4})$`)

// ParseScalar reads an octal mode. A bare 644 is refused: YAML makes it a
// decimal number, and other tools disagree on what that means.
func (m *Mode) ParseScalar(text string, quoted bool) error {
	match := modePattern.FindStringSubmatch(text)
	switch {
	case !quoted && !strings.HasPrefix(text, "0") && strings.Trim(text, "0123456789") == "":
		return fmt.Errorf(`%s is ambiguous, as it may be octal or decimal; write an octal string such as "0644"`, text)
	case match == nil:
		return fmt.Errorf(`%q is not a mode; write an octal string such as "0644"`, text)
	}
	bits, err := strconv.ParseUint(match[2], 8, 32)
	*m = Mode(bits)
	return err
}

// Duration is a positive length of time.
type Duration time.Duration

// ParseScalar reads a duration such as 90s or 10m.
func (d *Duration) ParseScalar(text string, _ bool) error {
	value, err := time.ParseDuration(text)
	if err != nil || value <= 0 {
		return fmt.Errorf("%q is not a positive duration; write one like 30s, 10m or 1h", text)
	}
	*d = Duration(value)
	return nil
}

// Or returns the duration, or fallback if none was given.
func (d Duration) Or(fallback time.Duration) time.Duration {
	if d == 0 {
		return fallback
	}
	return time.Duration(d)
}

// Values is one value or a list of them.
type Values []string

// ParseScalar reads a single value.
func (v *Values) ParseScalar(text string, _ bool) error {
	*v = Values{text}
	return nil
}

// Text is a value that may be written as a number or a boolean too.
type Text string

// Portion is a number of nodes, or a percentage of a pool.
type Portion string

// ParseScalar reads a portion such as 2 or 25%.
func (p *Portion) ParseScalar(text string, _ bool) error {
	digits, isPercent := strings.CutSuffix(text, "%")
	if number, err := strconv.Atoi(digits); err != nil || number < 1 || (isPercent && number > 100) {
		return errors.New("must be a number from 1 up, or a percentage from 1% to 100%")
	}
	*p = Portion(text)
	return nil
}

// Of returns how many of total nodes that is: rounded down, but at least one.
func (p Portion) Of(total int) int {
	digits, isPercent := strings.CutSuffix(string(p), "%")
	number, _ := strconv.Atoi(digits)
	if isPercent {
		number = total * number / 100
	}
	return max(number, 1)
}
