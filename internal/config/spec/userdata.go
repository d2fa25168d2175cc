package spec

import "slipway/internal/config/problem"

// UserData is one cloud-init part.
type UserData struct {
	At   problem.Place `json:"-"`
	Name string        `json:"name" doc:"The part's file name. cloud-init runs scripts in the order of their names."`
	Type string        `json:"type,omitempty" doc:"Its MIME type. Default: text/cloud-config if it starts with #cloud-config, else text/x-shellscript."`
	Body
}

// The part types that Slipway treats specially.
const (
	ShellScript = "text/x-shellscript"
	CloudConfig = "text/cloud-config"
)

func (u UserData) key() string          { return u.Name }
func (u UserData) place() problem.Place { return u.At }

func (u *UserData) validate(problems *problem.List) {
	checkEntryName(u.Name, u.At.Field("name"), problems)
	u.check(u.At, problems)
	if u.Type == "" {
		return
	}
	checkChoice(&u.Type, u.At.Field("type"), problems, ShellScript, CloudConfig, "text/cloud-boothook",
		ShellScript+"-per-boot", ShellScript+"-per-instance", ShellScript+"-per-once", "text/cloud-config-archive",
		"text/cloud-config-jsonp", "text/jinja2", "text/part-handler", "text/x-include-url", "text/x-include-once-url")
	if u.From != nil && u.From.IsSecret() && u.Type != ShellScript {
		problems.Errorf(u.At.Field("type"), "a %s part from a secret would put it in user data; only %s can be secret", u.Type, ShellScript)
	}
}
