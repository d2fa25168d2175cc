package draft

import (
	"encoding/base64"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const secretWord = `(passw(or)?d|passphrase|[_-]pass|[_-]pwd?|secret|token|credentials?|(api|access|secret|private|licen[sc]e|auth|app|activation|encryption|shared|account)[_-]?key(_?id)?|key-data|_key)`

// literal is a value that is neither a variable, a command's output, a path, a switch nor a nested block.
const literal = `(\\?["']?[^\s"'$\x60/{(\[<\\-]|'[$(\[-][^({]|"?\$[0-9y]+[a-z]?\$)`

var (
	secretName = regexp.MustCompile(`(?i)` + secretWord + `$`)
	secretFile = regexp.MustCompile(`(?i)(` + secretWord + `s?(\.(txt|csv|env|json))?|\.(key|p12|pfx|jks|keytab)|[_-]key\.pem|netrc|pgpass|shadow|id_(rsa|ecdsa|ed25519))$`)
	secretText = regexp.MustCompile(strings.Join([]string{
		`PRIVATE KEY|AGE-SECRET-KEY-`,
		`(?i:(` + secretWord + `|\b(auth|pass|psk))\\?["']?[ \t]*[:=][ \t]*` + literal + `)`,
		`(?i:(--[a-z-]*` + secretWord + `|_access_key|activation-code)[ \t]+` + literal + `)`,
		`(?i:\b(bearer|authorization:[ \t]*\w+)[ \t]+[\w.~+/=-]{8,})`,
		`(?i:"?` + secretWord + `"?:[ \t]*["']?[/+][A-Za-z0-9+/]{20,}=)`,
		`(?i:` + secretWord + `["']?,?\s+"?value"?:[ \t]*` + literal + `)`,
		`://[^\s/@:]*:[^\s/@$][^\s/@]*@|://[\w-]{20,}@`,
		`\b(login\b.* -p|sshpass -p|mysql\b.* -p) ?` + literal,
		`\b(curl|wget)\b.* (-u|--user) ?["']?[^\s:]+:` + literal,
		`\becho +` + literal + `.*\|.*(--password-stdin|passwd)|\bchpasswd:`,
		`\b(AKIA|ASIA)[A-Z0-9]{16}\b|\beyJ[\w-]{8,}\.[\w-]{8,}\.|\b(gh[pousr]_|github_pat_|glpat-|xox[abp]-|tskey-|hvs\.)[\w-]{10,}|hooks\.slack\.com/services/`,
		`(^|[\s"'=])[a-z0-9]{6}\.[a-z0-9]{16}($|[\s"'])`,
	}, "|"))
	// harmless is what only looks like a value: a switch, or the rest of an ARN.
	harmless = regexp.MustCompile(`(?im)\barn:aws[\w:/*+@.-]*|[:=][ \t]*["']?(true|false|yes|no|null)["']?[ \t]*(,|$)`)
	encoded  = regexp.MustCompile(`[A-Za-z0-9+/]{24,}`)
	oneWord  = regexp.MustCompile(`^\s*[\w+/=-]{16,}\s*$`)
)

// looksSecret errs towards yes: a wrong yes costs the user a paste, and a wrong no a key.
func looksSecret(text string) bool {
	if secretText.MatchString(harmless.ReplaceAllString(text, "/")) {
		return true
	}
	return slices.ContainsFunc(encoded.FindAllString(text, -1), func(run string) bool {
		decoded, _ := base64.RawStdEncoding.DecodeString(run[:len(run)/4*4])
		return looksSecret(string(decoded))
	})
}

const secretReason = "it looks secret"

// secretFlags name files that are secret whatever they look like.
var secretFlags = []string{"token-auth-file"}

// hideSecrets looks at every value of the spec, so that no reader can forget to.
func (d *Draft) hideSecrets() {
	for _, s := range d.root.spots() {
		text := s.String()
		switch {
		case s.key == "command" && looksSecret(strings.Join(s.texts(), " ")):
			s.entry().drop(secretReason)
		case s.data == nil:
		case s.key == "content" || s.key == "script":
			entry := s.parent
			name := path.Base(entry.name())
			isNamedSo := secretFile.MatchString(name) || slices.Contains(secretFlags, entry.Get("flag").String())
			if looksSecret(text) || (s.key == "content" && oneWord.MatchString(text)) || (isNamedSo && !strings.HasPrefix(text, "#!")) {
				d.supply(entry.Node, s.key, name, secretReason)
			} else if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
				d.supply(entry.Node, s.key, name, "it is not text")
			}
		case s.parent.key == "env" && (looksSecret(text) || looksSecret(s.key+"="+text) || secretName.MatchString(s.key)):
			hook := s.parent.parent
			name := "imported-" + shortName(hook.name(), 50)
			hook.Add("envFrom", Of(Map{"secret": Map{"name": name}}, s.from...))
			hook.Get("envFrom").Todo("variables that look secret are not printed; give them as the keys of a Secret named " + name)
			s.parent.remove(s.Node)
		case looksSecret(text) || looksSecret(s.key+"="+text):
			s.entry().drop(secretReason)
		}
	}
}

// supply puts a placeholder in the place of an entry's content. It names a Secret
// since that, unlike a file, need not be there for the spec to validate.
func (d *Draft) supply(entry *Node, key, name, why string) {
	content := entry.Get(key)
	name = Free(EntryName(name), func(name string) bool {
		other, isTaken := d.supplied[name]
		return isTaken && other != content.identity()
	})
	d.supplied[name] = content.identity()
	entry.Set("from", Of(Map{"secret": Map{"name": "imported", "key": name}}, content.origins()...).
		Todo("a placeholder, as "+why+"; add this Secret to the input, or use secretFile"))
	entry.remove(content)
}

// SecretPlaceholder returns a source for a secret that the user must supply.
func SecretPlaceholder(key, advice string) *Node {
	return placeholder(Map{"secret": Map{"name": "imported", "key": key}}, advice)
}
