package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"slipway/internal/config/problem"
)

var escapes = regexp.MustCompile(`\\\\|\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})`)

// joinSurrogates respells the one escape of JSON that YAML lacks: the pair with
// which many encoders write an emoji.
func joinSurrogates(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return escapes.ReplaceAllFunc(text, func(escape []byte) []byte {
		var decoded string
		if json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &decoded) != nil || decoded == `\` {
			return escape
		}
		return fmt.Appendf(nil, `\U%08X`, []rune(decoded)[0])
	})
}

// The parser quotes pieces of its input, which may be a Secret's value.
var quotedInput = regexp.MustCompile("(anchor|alias|tag|handle|decode \\S+) ['`\"].*['`\"]")

func reportSyntax(file string, text []byte, err error, problems *problem.List) {
	at, message := problem.Position{File: file}, "cannot be parsed"
	if loadErr, ok := errors.AsType[*yaml.LoadError](err); ok {
		at.Line, at.Column = loadErr.Mark.Line, loadErr.Mark.Column
		message = quotedInput.ReplaceAllString(loadErr.Message, "$1")
		if start := loadErr.ContextMark.Line; start != 0 && start != at.Line {
			message += fmt.Sprintf(" (%s that starts at line %d)", loadErr.ContextMsg, start)
		}
	}
	problems.Errorf(problem.Start(at), "invalid YAML: %s; %s", message, syntaxAdvice(string(text), at.Line))
}

// syntaxAdvice names the mistakes that are hard to see in an editor.
func syntaxAdvice(text string, number int) string {
	lines := strings.Split(text, "\n")
	// The parser often notices a line or two late.
	for n := min(number, len(lines)); n >= max(number-2, 1); n-- {
		switch line := strings.TrimLeft(lines[n-1], " "); {
		case strings.HasPrefix(line, "\t") && !strings.HasPrefix(text, "{"):
			return fmt.Sprintf("line %d is indented with a tab; use spaces", n)
		case strings.HasPrefix(line, "```"):
			return fmt.Sprintf("line %d is a Markdown fence; remove it", n)
		case strings.HasPrefix(line, "//"):
			return fmt.Sprintf("line %d is a // comment; start it with #", n)
		case strings.Contains(line, "\u00a0"):
			return fmt.Sprintf("line %d holds a no-break space; type a plain one", n)
		}
	}
	return "check the indentation and the quotes"
}
