// Package iam holds aws-iam-authenticator's rules for turning an AWS identity
// into a Kubernetes user.
package iam

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	awsarn "github.com/aws/aws-sdk-go-v2/aws/arn"
	"sigs.k8s.io/aws-iam-authenticator/pkg/arn"

	"slipway/internal/config/problem"
)

// The backends in which mappings can be kept.
const (
	DynamicFile  = "DynamicFile"
	MountedFile  = "MountedFile"
	EKSConfigMap = "EKSConfigMap"
	CRD          = "CRD"
	// AccessEntries is EKS's own, and no backend of the authenticator.
	AccessEntries = "AccessEntries"
)

// Backends lists the authenticator's, the default first.
var Backends = []string{DynamicFile, MountedFile, EKSConfigMap, CRD}

// IsFile reports whether a backend is served from the file on the node.
func IsFile(backend string) bool { return backend == DynamicFile || backend == MountedFile }

// Mapping gives an identity a user name and groups, both of which may hold templates.
type Mapping struct {
	ARN      string   `json:"arn"`
	Username string   `json:"username"`
	Groups   []string `json:"groups,omitempty"`
}

// IsRole tells the two lists of a mapping file apart.
func (m Mapping) IsRole() bool { return strings.Contains(m.ARN, ":role/") }

var identityPattern = regexp.MustCompile(`^arn:[a-z-]+:(iam|sts)::\d{12}:(root|[a-z-]+(/[!-.0-~]+)+)$`)

func classify(text string) (arn.PrincipalType, string, error) {
	kind, canonical, err := arn.Canonicalize(text)
	if err != nil || !identityPattern.MatchString(text) || strings.Contains(text, "*") {
		return kind, "", fmt.Errorf("%q is not the ARN of one IAM role or user; write one like arn:aws:iam::111122223333:role/Admin", text)
	}
	return kind, canonical, nil
}

// Normalize returns the form in which a mapping's ARN matches. A role loses its
// path, as sessions have none; a user keeps it.
func Normalize(text string) (string, error) {
	kind, canonical, err := classify(text)
	if err != nil {
		return "", err
	}
	if kind == arn.ASSUMED_ROLE {
		return "", fmt.Errorf("names one session, but a mapping holds for the whole role; write %s", canonical)
	}
	return arn.StripPath(canonical)
}

var (
	templatePattern = regexp.MustCompile(`\{\{.*?\}\}`)
	variables       = []string{"{{AccountID}}", "{{SessionName}}", "{{SessionNameRaw}}", "{{AccessKeyID}}", "{{EC2PrivateDNSName}}"}
)

// CheckTemplate refuses a variable that the authenticator would leave as it is.
func CheckTemplate(text string) error {
	for _, found := range templatePattern.FindAllString(text, -1) {
		if !slices.Contains(variables, found) {
			return fmt.Errorf("unknown template variable %s; %s", found, problem.Suggest(found, variables))
		}
	}
	if rest := templatePattern.ReplaceAllString(text, ""); strings.Contains(rest, "{{") || strings.Contains(rest, "}}") {
		return errors.New("has a template that is not closed; write one like {{SessionName}}")
	}
	return nil
}

// Backend is what one backend holds.
type Backend struct {
	Name     string
	Mappings []Mapping
	// Accounts are mapped whole, each identity to its own ARN.
	Accounts []string
}

// Decision is who an identity would be.
type Decision struct {
	Username string   `json:"username"`
	Groups   []string `json:"groups"`
	Backend  string   `json:"backend"`
}

// ErrUnmapped says that no backend knows an identity.
var ErrUnmapped = errors.New("is not mapped")

// Decide asks the backends in order, as the server does.
func Decide(identity string, backends []Backend) (Decision, error) {
	kind, canonical, err := classify(identity)
	if err == nil {
		canonical, err = arn.StripPath(canonical)
	}
	if err != nil {
		return Decision{}, err
	}
	parsed, _ := awsarn.Parse(identity)
	pairs := []string{"{{AccountID}}", parsed.AccountID}
	// For a bare role the session is not known, so its variables stay as they are.
	if session := identity[strings.LastIndex(identity, "/")+1:]; kind != arn.ROLE {
		if kind != arn.ASSUMED_ROLE {
			session = ""
		}
		pairs = append(pairs, "{{SessionName}}", strings.ReplaceAll(session, "@", "-"), "{{SessionNameRaw}}", session)
	}
	render := strings.NewReplacer(pairs...).Replace
	for _, backend := range backends {
		for _, mapping := range slices.Backward(backend.Mappings) {
			if strings.EqualFold(mapping.ARN, canonical) {
				decision := Decision{render(mapping.Username), []string{}, backend.Name}
				for _, group := range mapping.Groups {
					decision.Groups = append(decision.Groups, render(group))
				}
				return decision, nil
			}
		}
		if slices.Contains(backend.Accounts, parsed.AccountID) {
			return Decision{canonical, []string{}, backend.Name}, nil
		}
	}
	return Decision{}, fmt.Errorf("%s %w", canonical, ErrUnmapped)
}
