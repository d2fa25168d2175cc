package revision

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"unicode"
)

// Masked is what stands in for a secret value.
const Masked = "[secret]"

// NewMask returns a replacer that hides the secrets of the given Revisions:
// each value, its lines, its token-like words, and those in base64.
func NewMask(revisions ...*Revision) *strings.Replacer {
	var values []string
	for _, r := range revisions {
		for _, file := range r.Files {
			if file.Secret {
				values = append(values, string(file.Content))
			}
		}
	}
	return MaskOf(values)
}

// MaskOf is NewMask for the given secret values.
func MaskOf(values []string) *strings.Replacer {
	var secrets []string
	for _, value := range values {
		secrets = append(secrets, secretPieces([]byte(value))...)
	}
	// Longest first, so that no piece of a longer secret is left showing.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, Masked)
	}
	return strings.NewReplacer(pairs...)
}

func secretPieces(content []byte) []string {
	// Anything shorter would blot out ordinary text, and hide nothing.
	const shortestValue, shortestPart = 4, 8
	values := []string{string(content)}
	var variables map[string]any
	if json.Unmarshal(content, &variables) == nil {
		for _, value := range variables {
			if text, ok := value.(string); ok {
				values = append(values, text)
			}
		}
	}
	var pieces []string
	add := func(piece string, shortest int) {
		if len(piece) >= shortest {
			pieces = append(pieces, piece, base64.RawStdEncoding.EncodeToString([]byte(piece)),
				base64.RawStdEncoding.EncodeToString([]byte(piece+"\n")))
		}
	}
	for _, value := range values {
		add(strings.TrimSpace(value), shortestValue)
		for line := range strings.Lines(value) {
			add(strings.TrimSpace(line), shortestPart)
		}
		for word := range strings.FieldsFuncSeq(value, isSeparator) {
			if looksLikeToken(word) {
				add(word, shortestPart)
			}
		}
	}
	return pieces
}

func isSeparator(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("\"'`=:,;()[]{}<>", r)
}

// looksLikeToken spares the ordinary words and paths of a secret script.
func looksLikeToken(word string) bool {
	const longWord = 12
	return !strings.HasPrefix(word, "/") && (len(word) >= longWord || strings.ContainsAny(word, "0123456789"))
}
