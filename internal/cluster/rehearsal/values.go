package rehearsal

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
)

// madeUp is the namespace of the objects that hold stand-in values. No real one has that name.
const madeUp = "(stand-in)"

func (s *standIn) findMissing() {
	for _, source := range s.Sources() {
		if what := s.describeIfMissing(source); what != "" {
			s.missing[source] = what
		}
		// Checking refuses these two, but leaves a Secret to the running cluster.
		if s.missing[source] != "" && source.Env+source.SecretFile != "" {
			source.Env, source.SecretFile, source.Secret = "", "", refTo(s.missing[source])
		}
	}
}

func refTo(name string) *spec.KeyRef {
	return &spec.KeyRef{ObjectRef: spec.ObjectRef{Namespace: madeUp, Name: name}, Key: "value"}
}

func (s *standIn) describeIfMissing(source *spec.Source) string {
	switch {
	case source.AWSSecret != nil:
		return strings.TrimSpace("the AWS secret " + source.AWSSecret.Name + " " + source.AWSSecret.Key)
	case source.AWSParameter != nil:
		return "the AWS parameter " + source.AWSParameter.Name
	case source.Env != "":
		if _, isSet := os.LookupEnv(source.Env); !isSet {
			return "the variable " + source.Env
		}
	case source.SecretFile != "":
		if _, err := os.Stat(spec.LocalPath(source.At.Field("secretFile"), source.SecretFile)); errors.Is(err, fs.ErrNotExist) {
			return "the file " + source.SecretFile
		}
	case source.Secret != nil:
		return s.describeKeyIfMissing(true, source.Secret)
	case source.ConfigMap != nil:
		return s.describeKeyIfMissing(false, source.ConfigMap)
	}
	return ""
}

func (s *standIn) describeKeyIfMissing(secret bool, ref *spec.KeyRef) string {
	if key := (spec.ObjectKey{Secret: secret, ObjectRef: ref.ObjectRef}); s.Objects[key] == nil {
		return "the key " + ref.Key + " of " + key.String()
	}
	return ""
}

// makeUp returns a source with a stand-in value. That follows from what it
// stands for, so it changes between two specs only if the source does.
func (s *standIn) makeUp(source *spec.Source) *spec.Source {
	what := s.missing[source]
	s.notes.replacef(source.At, "a made-up value stands in for %s", what)
	made, ref := &spec.Source{At: source.At, OnChange: source.OnChange}, refTo(what)
	if source.IsSecret() {
		made.Secret = ref
	} else {
		made.ConfigMap = ref
	}
	s.Objects[spec.ObjectKey{Secret: source.IsSecret(), ObjectRef: ref.ObjectRef}] = map[string][]byte{ref.Key: valueFor(what)}
	return made
}

func valueFor(what string) []byte { return []byte("stand-in-" + revision.Hash(what)) }

// makeUpVariables stands in for the objects of a hook that are not in the input.
// Their keys are unknown, so the hook's script must tell.
func (s *standIn) makeUpVariables(hook *spec.Hook) {
	var missing []int
	names := variablesReadBy(*hook)
	hook.EnvFrom = slices.Clone(hook.EnvFrom)
	for i, source := range hook.EnvFrom {
		if values := s.Objects[objectOf(source)]; values == nil {
			missing = append(missing, i)
		} else {
			names = slices.DeleteFunc(names, func(name string) bool { return values[name] != nil })
		}
	}
	for _, i := range missing {
		source, key := &hook.EnvFrom[i], objectOf(hook.EnvFrom[i])
		values := map[string][]byte{}
		for _, name := range names {
			values[name] = valueFor(name)
		}
		switch {
		case len(names) == 0:
			s.notes.replacef(source.At, "an empty one stands in for %s", key)
		case hook.Value.Secret:
			s.notes.replacef(source.At, "made-up values stand in for %s", key)
		default:
			s.notes.replacef(source.At, "made-up values of %s stand in for %s", strings.Join(names, ", "), key)
		}
		key.ObjectRef = spec.ObjectRef{Namespace: madeUp, Name: key.Name + "-" + revision.Hash(names)}
		s.Objects[key] = values
		if key.Secret {
			source.Secret = &key.ObjectRef
		} else {
			source.ConfigMap = &key.ObjectRef
		}
	}
}

func objectOf(source spec.EnvSource) spec.ObjectKey {
	if source.Secret != nil {
		return spec.ObjectKey{Secret: true, ObjectRef: *source.Secret}
	}
	return spec.ObjectKey{ObjectRef: *source.ConfigMap}
}

var (
	// variableUse matches $NAME, ${NAME} and ${NAME:?}, but no use with a default.
	variableUse = regexp.MustCompile(`\$([A-Z][A-Z0-9_]*)\b|\$\{([A-Z][A-Z0-9_]*)(?:\}|:?\?)`)
	// givenVariable matches those that the shell, the node or Slipway sets.
	givenVariable = regexp.MustCompile(`^(PATH|HOME|USER|LOGNAME|SHELL|PWD|OLDPWD|IFS|E?UID|PPID|HOSTNAME|RANDOM|SECONDS|LINENO|OPT(ARG|IND)|REPLY|` +
		`PIPESTATUS|FUNCNAME|LANG|TERM|TMPDIR|KUBECONFIG|(BASH|LC_|LD_|SLIPWAY_).*|.*_PROXY)$`)
)

// variablesReadBy lists the upper-case variables that a hook reads and nothing sets.
func variablesReadBy(hook spec.Hook) []string {
	script := string(hook.Value.Data)
	if hook.Container != nil {
		script = strings.Join(hook.Container.Command, " ")
	}
	var names []string
	for _, match := range variableUse.FindAllStringSubmatch(script, -1) {
		name := match[1] + match[2]
		if _, isGiven := hook.Env[name]; !isGiven && !givenVariable.MatchString(name) &&
			!regexp.MustCompile(`(?m)^\s*(export )?`+name+`=`).MatchString(script) {
			names = append(names, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
