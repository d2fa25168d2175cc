package spec

import (
	"cmp"

	"slipway/internal/config/problem"
	"slipway/internal/node/revision"
)

// Body is content that is written in place or comes from a source.
type Body struct {
	Content *string `json:"content,omitempty" doc:"The content, written in place."`
	From    *Source `json:"from,omitempty" doc:"Where the content comes from."`
	// Value is filled in when the input is resolved.
	Value Value `json:"-"`
}

// Value is content that has been read.
type Value struct {
	Data   []byte
	Secret bool
	// Origin names the source, for messages and as the stamp of an ignored value.
	Origin       string
	IgnoreChange bool
	// Remote is set when the node reads the content itself.
	Remote *revision.Remote
	// Known is false when Data could not be had: it is remote, only the running
	// cluster has it, or reading it failed.
	Known bool
	// File is set when Data is a file's, so that messages can point into it.
	File string
}

// Source says where content comes from. Exactly one source is set.
type Source struct {
	At           problem.Place `json:"-"`
	File         string        `json:"file,omitempty" doc:"A file, relative to the file that names it."`
	ConfigMap    *KeyRef       `json:"configMap,omitempty" doc:"A key of a ConfigMap in the input, else in the running cluster."`
	SecretFile   string        `json:"secretFile,omitempty" doc:"A file whose content is secret."`
	Env          string        `json:"env,omitempty" doc:"An environment variable of the CLI, whose value is secret."`
	Secret       *KeyRef       `json:"secret,omitempty" doc:"A key of a Secret in the input, else in the running cluster."`
	AWSSecret    *AWSSecret    `json:"awsSecret,omitempty" doc:"A secret in AWS Secrets Manager, read by the node."`
	AWSParameter *AWSParameter `json:"awsParameter,omitempty" doc:"A parameter in AWS Systems Manager, read by the node."`
	OnChange     string        `json:"onChange,omitempty" jsonschema:"enum=apply,enum=ignore" doc:"ignore gives a changed value to new nodes alone. Default: apply."`
}

// ObjectRef names a Secret or a ConfigMap.
type ObjectRef struct {
	Name      string `json:"name" doc:"The object's name."`
	Namespace string `json:"namespace,omitempty" doc:"Default: kube-system."`
}

// KeyRef names one value of a Secret or a ConfigMap.
type KeyRef struct {
	ObjectRef
	Key string `json:"key" doc:"The key of the value."`
}

// AWSSecret names a value in Secrets Manager.
type AWSSecret struct {
	Name   string `json:"name" doc:"The secret's name or ARN."`
	Key    string `json:"key,omitempty" doc:"A key of the secret's JSON object. Left out: the whole value."`
	Region string `json:"region,omitempty" doc:"Default: the ARN's, else the provider's, else that of the CLI's AWS configuration."`
}

// AWSParameter names a value in Parameter Store.
type AWSParameter struct {
	Name   string `json:"name" doc:"The parameter's name or ARN."`
	Region string `json:"region,omitempty" doc:"Default: the ARN's, else the provider's, else that of the CLI's AWS configuration."`
}

// DefaultNamespace is that of a reference or a document that names none.
const DefaultNamespace = "kube-system"

// IsSet reports whether content or a source was given.
func (b Body) IsSet() bool { return b.Content != nil || b.From != nil }

func (b Body) check(at problem.Place, problems *problem.List) {
	if exactlyOne(at, problems, []string{"content", "from"}, b.Content != nil, b.From != nil) && b.From != nil {
		b.From.check(problems)
	}
}

// IsSecret reports whether the source's values are secret.
func (s *Source) IsSecret() bool { return s.File == "" && s.ConfigMap == nil }

func (s *Source) check(problems *problem.List) {
	exactlyOne(s.At, problems, []string{"file", "configMap", "secretFile", "env", "secret", "awsSecret", "awsParameter"},
		s.File != "", s.ConfigMap != nil, s.SecretFile != "", s.Env != "", s.Secret != nil, s.AWSSecret != nil, s.AWSParameter != nil)
	checkChoice(&s.OnChange, s.At.Field("onChange"), problems, "apply", "ignore")
	for field, ref := range map[string]*KeyRef{"configMap": s.ConfigMap, "secret": s.Secret} {
		if ref != nil {
			ref.check(s.At.Field(field), problems)
			required(ref.Key, s.At.Field(field).Field("key"), problems)
		}
	}
	if s.AWSSecret != nil {
		required(s.AWSSecret.Name, s.At.Field("awsSecret").Field("name"), problems)
	}
	if s.AWSParameter != nil {
		required(s.AWSParameter.Name, s.At.Field("awsParameter").Field("name"), problems)
	}
}

func (r *ObjectRef) check(at problem.Place, problems *problem.List) {
	required(r.Name, at.Field("name"), problems)
	r.Namespace = cmp.Or(r.Namespace, DefaultNamespace)
}

func (r ObjectRef) String() string { return r.Namespace + "/" + r.Name }
