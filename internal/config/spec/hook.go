package spec

import (
	"regexp"
	"strings"

	"slipway/internal/config/problem"
)

// Hook is a script or a container that runs on a node.
type Hook struct {
	At        problem.Place   `json:"-"`
	Name      string          `json:"name" doc:"The hook's name."`
	Stage     string          `json:"stage,omitempty" jsonschema:"enum=afterJoin,enum=beforeJoin" doc:"afterJoin (default), once the node is Ready; or beforeJoin, which kubelet waits for."`
	Run       string          `json:"run,omitempty" jsonschema:"enum=once,enum=everyBoot" doc:"once (default), and again when it changes; or everyBoot."`
	Script    *string         `json:"script,omitempty" doc:"The script. With no #! line, bash runs it with -e."`
	From      *Source         `json:"from,omitempty" doc:"Where the script comes from."`
	Container *Container      `json:"container,omitempty" doc:"A privileged container on the node's network, with the node's root at /host."`
	Env       map[string]Text `json:"env,omitempty" doc:"Environment variables. They win over envFrom."`
	EnvFrom   []EnvSource     `json:"envFrom,omitempty" doc:"Objects whose keys become environment variables. Later ones win."`
	Timeout   Duration        `json:"timeout,omitempty" doc:"Default: 5m."`
	OnFailure string          `json:"onFailure,omitempty" jsonschema:"enum=fail,enum=warn" doc:"fail (default) or warn."`
	// Value is the script, filled in when the input is resolved.
	Value Value `json:"-"`
}

// Container is an image to run once.
type Container struct {
	Image   string   `json:"image" doc:"The image."`
	Command []string `json:"command,omitempty" doc:"The program and its arguments. Default: the image's."`
}

// EnvSource is an object whose keys become environment variables.
type EnvSource struct {
	At        problem.Place `json:"-"`
	ConfigMap *ObjectRef    `json:"configMap,omitempty" doc:"A ConfigMap in the input, else in the running cluster."`
	Secret    *ObjectRef    `json:"secret,omitempty" doc:"A Secret in the input, else in the running cluster."`
	OnChange  string        `json:"onChange,omitempty" jsonschema:"enum=apply,enum=ignore" doc:"ignore gives changed values to new nodes alone. Default: apply."`
	// Value is the variables as a JSON object, filled in when the input is resolved.
	Value Value `json:"-"`
}

var variablePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// IsVariableName reports whether a shell can read a variable of that name.
func IsVariableName(name string) bool { return variablePattern.MatchString(name) }

func (h Hook) key() string          { return h.Name }
func (h Hook) place() problem.Place { return h.At }

func (h *Hook) validate(problems *problem.List) {
	checkEntryName(h.Name, h.At.Field("name"), problems)
	checkChoice(&h.Stage, h.At.Field("stage"), problems, "afterJoin", "beforeJoin")
	checkChoice(&h.Run, h.At.Field("run"), problems, "once", "everyBoot")
	checkChoice(&h.OnFailure, h.At.Field("onFailure"), problems, "fail", "warn")
	exactlyOne(h.At, problems, []string{"script", "from", "container"}, h.Script != nil, h.From != nil, h.Container != nil)
	if h.From != nil {
		h.From.check(problems)
	}
	if h.Container != nil {
		checkImage(h.Container.Image, h.At.Field("container").Field("image"), problems)
	}
	for key, value := range h.Env {
		if !IsVariableName(key) {
			problems.Errorf(h.At.Field("env").Field(key), "is not a variable's name; use letters, digits and _, and start with no digit")
		} else if strings.ContainsRune(string(value), 0) {
			problems.Errorf(h.At.Field("env").Field(key), "holds a NUL byte, which no variable can")
		}
	}
	for i := range h.EnvFrom {
		source := &h.EnvFrom[i]
		exactlyOne(source.At, problems, []string{"configMap", "secret"}, source.ConfigMap != nil, source.Secret != nil)
		checkChoice(&source.OnChange, source.At.Field("onChange"), problems, "apply", "ignore")
		for field, ref := range map[string]*ObjectRef{"configMap": source.ConfigMap, "secret": source.Secret} {
			if ref != nil {
				ref.check(source.At.Field(field), problems)
			}
		}
	}
}
