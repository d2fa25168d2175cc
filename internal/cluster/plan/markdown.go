package plan

import (
	"fmt"
	"io"
	"strings"

	"slipway/internal/sys/diff"
)

// mostMarkdownBytes leaves room below the 65,536 characters of a comment on GitHub.
const mostMarkdownBytes = 60_000

// WriteMarkdown prints the plan for a pull request. All that comes from a spec or a cluster stands in a code block, so it stays text.
func (p *Plan) WriteMarkdown(w io.Writer, warnings []string) {
	fmt.Fprintf(w, "### Slipway plan for `%s`\n\n%s\n", p.Cluster, p.summary())
	most, oneWay := Reload, 0
	for _, step := range p.Steps {
		if step.Disruption.Exceeds(most) {
			most = step.Disruption
		}
		for _, line := range step.Changes {
			if line.OneWay {
				oneWay++
			}
		}
	}
	if len(p.Steps) > 0 {
		fmt.Fprintf(w, "\nThe greatest disruption is **%s**.", most)
		if oneWay > 0 {
			fmt.Fprintf(w, " **%s cannot be undone.**", Count(oneWay, "change"))
		}
		if losses := p.Losses(); losses != nil {
			fmt.Fprintf(w, " **Data goes with %s**, which needs `--allow-data-loss`.", Count(len(losses), "change"))
		}
		fmt.Fprintln(w)
	}
	var steps strings.Builder
	p.writeSteps(&steps, func(sign diff.Op, line string) string {
		// A diff block colours a line by its first character.
		if text := strings.TrimLeft(line, " "); sign != "" && strings.HasPrefix(text, string(sign)+" ") {
			return strings.Replace(string(sign), "~", "!", 1) + line[:len(line)-len(text)] + text[1:]
		}
		return line
	})
	writeBlock(w, "diff", steps.String(), mostMarkdownBytes*9/10)
	if warnings != nil {
		fmt.Fprint(w, "\nWarnings:\n")
		writeBlock(w, "text", strings.Join(warnings, "\n")+"\n", mostMarkdownBytes/10)
	}
}

func writeBlock(w io.Writer, language, text string, mostBytes int) {
	if text == "" {
		return
	}
	rest := ""
	if len(text) > mostBytes {
		end := strings.LastIndexByte(text[:mostBytes], '\n') + 1
		text, rest = text[:end], text[end:]
	}
	// As many backticks at the start of a line would end the block.
	fence := "```"
	for line := range strings.Lines(text) {
		for strings.HasPrefix(strings.TrimSpace(line), fence) {
			fence += "`"
		}
	}
	fmt.Fprintf(w, "\n%s%s\n%s%s\n", fence, language, text, fence)
	if rest != "" {
		fmt.Fprintf(w, "\nAnd %s more; `slipway plan` prints all.\n", Count(strings.Count(rest, "\n"), "line"))
	}
}
