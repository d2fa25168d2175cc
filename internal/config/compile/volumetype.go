package compile

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
)

var (
	fileExtension = regexp.MustCompile(`\.(ya?ml|json|toml|conf|cfg|ini|kubeconfig|pem|crt|cert|key|pub|csv|txt|log|token|env|sh)$`)
	// directoryCommand matches a line of a script that may well be about a directory.
	directoryCommand = regexp.MustCompile(`\b(mkdir|install -d|cd|mount|chmod|chown|ls|find|tar|rsync)\b`)
)

// warnIfMeantAsFile is for a volume with no type and no declared file. kubelet
// makes a directory there, which then is in the way of whatever writes the file.
func (b *builder) warnIfMeantAsFile(v spec.Volume, flags []flag) {
	const made = "%s is made as a directory if it is missing, but %s; "
	if b.holdsFiles(v, flags) {
		return
	}
	at := v.At.Field("hostPath")
	if extension := path.Ext(v.HostPath); extension == ".sock" || extension == ".socket" {
		b.problems.Warnf(at, made+"mount its directory instead, or set type: Socket", v.HostPath, "its name is that of a socket")
	} else if sign := b.signOfFile(v, flags); sign != "" {
		b.problems.Warnf(at, made+"set type: File and write it under files or in a beforeJoin hook, or set type: DirectoryOrCreate",
			v.HostPath, sign)
	}
}

// holdsFiles reports whether the spec names a path below the volume.
func (b *builder) holdsFiles(v spec.Volume, flags []flag) bool {
	below := v.HostPath + "/"
	return slices.ContainsFunc(flags, func(f flag) bool { return strings.Contains(f.value, v.MountPath+"/") }) ||
		slices.ContainsFunc(b.revision.Files, func(f revision.File) bool { return strings.HasPrefix(f.Path, below) }) ||
		slices.ContainsFunc(b.node.Hooks, func(h spec.Hook) bool { return strings.Contains(scriptOf(h), below) })
}

// signOfFile says why a volume looks like a file, if it does.
func (b *builder) signOfFile(v spec.Volume, flags []flag) string {
	for _, f := range flags {
		if slices.Contains(pathsIn(f), v.MountPath) || (slices.Contains(logFlags, f.name) && f.value == v.MountPath) {
			return "the flag " + f.name + " names it as a file"
		}
	}
	for _, hook := range b.node.Hooks {
		if namesFile(scriptOf(hook), v.HostPath) {
			return "the hook " + hook.Name + " seems to use it as a file"
		}
	}
	if fileExtension.MatchString(v.HostPath) {
		return "its name is that of a file"
	}
	return ""
}

func scriptOf(hook spec.Hook) string {
	if hook.Container != nil {
		return strings.Join(hook.Container.Command, " ")
	}
	return string(hook.Value.Data)
}

func namesFile(script, file string) bool {
	for line := range strings.Lines(script) {
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n\"'<>=;|&()", r) })
		if slices.Contains(words, file) {
			return !directoryCommand.MatchString(line)
		}
	}
	return false
}
