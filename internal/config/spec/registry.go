package spec

import (
	"maps"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"slipway/internal/config/problem"
)

// Registry is a private registry that holds every image.
type Registry struct {
	At          problem.Place     `json:"-"`
	URL         string            `json:"url,omitempty" doc:"HOST[:PORT][/PATH]. Every image is pulled from here."`
	Layout      string            `json:"layout,omitempty" jsonschema:"enum=nested,enum=flat" doc:"nested (default) keeps upstream paths; flat turns their / into -."`
	CA          *Source           `json:"ca,omitempty" doc:"The PEM certificates to trust for the registry and the mirrors."`
	Credentials *Source           `json:"credentials,omitempty" doc:"A secret source that holds USER:PASSWORD, or a Docker config.json."`
	Mirrors     map[string]Values `json:"mirrors,omitempty" doc:"For a registry that workloads name, such as docker.io, the addresses to pull from instead."`
	// Insecure is set by an http:// address.
	Insecure bool `json:"-"`
	// CAValue and Login are filled in when the input is resolved.
	CAValue Value `json:"-"`
	Login   Value `json:"-"`
}

// Host returns the registry's host, with its port if it has one.
func (r Registry) Host() string {
	host, _, _ := strings.Cut(r.URL, "/")
	return host
}

func (r *Registry) check(problems *problem.List) {
	checkChoice(&r.Layout, r.At.Field("layout"), problems, "nested", "flat")
	if written := r.URL; written != "" {
		r.URL, r.Insecure = strings.CutPrefix(strings.TrimPrefix(written, "https://"), "http://")
		r.URL = strings.TrimRight(r.URL, "/")
		if strings.Contains(written, "@") {
			problems.Unreadablef(r.At.Field("url"), "holds a login or a digest; put a login under credentials")
		} else if !isRegistryAddress(r.URL) {
			problems.Unreadablef(r.At.Field("url"), "%q is not a registry address; write one like registry.example.com:5000/mirror, in lower case", written)
		}
	}
	for field, source := range map[string]*Source{"ca": r.CA, "credentials": r.Credentials} {
		if source == nil {
			continue
		}
		source.check(problems)
		if source.AWSSecret != nil || source.AWSParameter != nil {
			problems.Errorf(source.At, "is needed by the CLI too, which reads no value from AWS; use another source")
		} else if r.URL == "" && len(r.Mirrors) == 0 {
			problems.Errorf(r.At.Field(field), "has no effect without url or mirrors")
		}
	}
	if r.Credentials != nil && !r.Credentials.IsSecret() {
		problems.Errorf(r.Credentials.At, "would show the login in plans; use secretFile, env or secret")
	}
	for _, host := range slices.Sorted(maps.Keys(r.Mirrors)) {
		if host != "_default" && (strings.Contains(host, "/") || !isRegistryAddress(host)) {
			problems.Errorf(r.At.Field("mirrors").Field(host), "is not a registry's host; write one like docker.io, or _default for all")
		}
		if len(r.Mirrors[host]) == 0 {
			problems.Errorf(r.At.Field("mirrors").Field(host), "needs an address")
		}
		for i, address := range r.Mirrors[host] {
			at := r.At.Field("mirrors").Field(host).Item(i)
			checkURL(address, at, problems)
			if strings.Contains(address, "@") {
				problems.Errorf(at, "holds a login, which would show in plans; put it under credentials")
			}
		}
	}
}

func isRegistryAddress(address string) bool {
	host, _, _ := strings.Cut(address, "/")
	if _, port, hasPort := strings.Cut(host, ":"); hasPort && !isPort(port) {
		return false
	}
	named, err := reference.ParseNormalizedNamed(address + "/team/image")
	return err == nil && reference.Domain(named) == host && host == strings.ToLower(host)
}

// IsWholeMirrorPath reports whether nodes take a mirror's path as it is. They put /v2 before any other.
func IsWholeMirrorPath(path string) bool { return strings.Contains(path+"/", "/v2/") }
