package spec

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"slipway/internal/config/problem"
)

// WorkloadRole gives the pods of one service account rights on AWS.
type WorkloadRole struct {
	At             problem.Place `json:"-"`
	ServiceAccount string        `json:"serviceAccount" doc:"NAMESPACE/NAME. Slipway neither makes nor changes the account."`
	Rights
	RoleARN string `json:"roleARN,omitempty" doc:"A role that exists, in place of policyARNs and statements."`
}

// HasIssuer reports whether Slipway publishes the keys of service accounts' tokens, so that AWS takes them.
func (s *ClusterSpec) HasIssuer() bool {
	return s.Provider.AWS != nil && (len(s.WorkloadRoles) > 0 || s.Platform.Storage != nil || s.Platform.Karpenter != nil)
}

// IssuerFlags are the API server's flags that name the issuer.
var IssuerFlags = []string{"service-account-issuer", "service-account-jwks-uri", "service-account-signing-key-file", "service-account-signing-endpoint"}

// OwnIssuerFlag returns one of IssuerFlags that the spec sets; "" if it sets none.
func (s *ClusterSpec) OwnIssuerFlag() string {
	for _, name := range IssuerFlags {
		if s.ControlPlane.APIServer.Sets(name) {
			return name
		}
	}
	return ""
}

func (s *ClusterSpec) checkWorkloadRoles(problems *problem.List) {
	accounts := newUnique("service account", problems)
	for _, role := range s.WorkloadRoles {
		at := role.At.Field("serviceAccount")
		accounts.add(role.ServiceAccount, at)
		namespace, name, _ := strings.Cut(role.ServiceAccount, "/")
		if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
			problems.Errorf(at, "%q is not a service account; write it like shop/api, with its namespace", role.ServiceAccount)
		}
		role.check(role.At, problems)
		switch hasRights := len(role.PolicyARNs)+len(role.Statements) > 0; {
		case role.RoleARN == "" && !hasRights:
			problems.Errorf(role.At, "gives no rights; add policyARNs or statements, or name a role in roleARN")
		case role.RoleARN != "" && hasRights:
			problems.Errorf(role.At.Field("roleARN"), "names a role that Slipway does not change; keep it, or policyARNs and statements")
		case role.RoleARN != "":
			checkARN(role.RoleARN, "role", role.At.Field("roleARN"), problems)
		}
	}
	if name := s.OwnIssuerFlag(); name != "" && s.HasIssuer() {
		problems.Errorf(s.ControlPlane.APIServer.At,
			"sets %s, but workloadRoles, platform.storage and platform.karpenter need Slipway's issuer; keep one of the two", name)
	}
}
