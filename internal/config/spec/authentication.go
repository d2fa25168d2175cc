package spec

import (
	"cmp"
	"slices"
	"strings"

	"slipway/internal/config/iam"
	"slipway/internal/config/problem"
)

// Authentication is how people sign in, besides by certificate.
type Authentication struct {
	At  problem.Place `json:"-"`
	AWS *AWSSignIn    `json:"aws,omitempty" doc:"Sign-in by AWS IAM identity, through aws-iam-authenticator."`
}

// AWSSignIn configures aws-iam-authenticator.
type AWSSignIn struct {
	At               problem.Place     `json:"-"`
	BackendMode      Values            `json:"backendMode,omitempty" doc:"Where mappings are looked up, in order: DynamicFile (default), MountedFile, EKSConfigMap, CRD. A list, or comma-separated. On eks: AccessEntries (default), EKSConfigMap."`
	ClusterID        string            `json:"clusterID,omitempty" doc:"What tokens are signed for. Default: the cluster's name."`
	Region           string            `json:"region,omitempty" doc:"The region whose STS signs the tokens of kubeconfig --iam. Default: the provider's, else each user's own."`
	Image            string            `json:"image,omitempty" doc:"The authenticator's image."`
	IdentityMappings []IdentityMapping `json:"identityMappings,omitempty" doc:"Who may sign in, and as whom."`
	// hosted is set on eks, which has other backends.
	hosted bool
}

// IdentityMapping gives an IAM role or user a Kubernetes identity.
type IdentityMapping struct {
	At       problem.Place `json:"-"`
	ARN      string        `json:"arn" doc:"A role, with or without its path, or a user."`
	Username string        `json:"username" doc:"The user name. It may hold {{SessionName}}, {{SessionNameRaw}}, {{AccountID}}, {{AccessKeyID}} and {{EC2PrivateDNSName}}."`
	Groups   []string      `json:"groups,omitempty" doc:"The groups, which may hold the same templates."`
	Backend  string        `json:"backend,omitempty" doc:"The backend to keep it in. Default: the first of backendMode."`
	// Principal is the ARN with its path, as an access entry needs it.
	Principal string `json:"-"`
}

// Backends returns what the spec puts in each backend, in the order of look-up.
// The two file modes share one file, so the first of them stands for both.
func (a *AWSSignIn) Backends() []iam.Backend {
	var backends []iam.Backend
	same := func(x, y string) bool { return x == y || (iam.IsFile(x) && iam.IsFile(y)) }
	for _, mode := range a.BackendMode {
		if slices.ContainsFunc(backends, func(b iam.Backend) bool { return same(b.Name, mode) }) {
			continue
		}
		backend := iam.Backend{Name: mode}
		for _, m := range a.IdentityMappings {
			if same(m.Backend, mode) {
				backend.Mappings = append(backend.Mappings, iam.Mapping{ARN: m.ARN, Username: m.Username, Groups: m.Groups})
			}
		}
		backends = append(backends, backend)
	}
	return backends
}

// MappingsIn returns those that one backend holds. a may be nil.
func (a *AWSSignIn) MappingsIn(name string) []iam.Mapping {
	if a == nil {
		return nil
	}
	for _, backend := range a.Backends() {
		if backend.Name == name {
			return backend.Mappings
		}
	}
	return nil
}

// HasAdmin reports whether some mapping makes an administrator. a may be nil.
func (a *AWSSignIn) HasAdmin() bool {
	return a != nil && slices.ContainsFunc(a.IdentityMappings, func(m IdentityMapping) bool { return slices.Contains(m.Groups, "system:masters") })
}

// fitSignIn gives IAM sign-in the defaults of its provider.
func (s *ClusterSpec) fitSignIn(cluster string, problems *problem.List) {
	signIn := s.Authentication.AWS
	if cloud := s.Provider.Cloud(); cloud != nil {
		// Without a way out, only the region's own STS can be reached.
		signIn.Region = cmp.Or(signIn.Region, cloud.Region)
	}
	signIn.hosted = s.Provider.EKS != nil
	if !signIn.hosted {
		return
	}
	if signIn.Image != "" {
		problems.Errorf(signIn.At.Field("image"), "AWS runs the authenticator on eks; take it away, or use the aws provider")
	}
	if signIn.ClusterID != "" && signIn.ClusterID != cluster {
		problems.Errorf(signIn.At.Field("clusterID"), "is always the cluster's name on eks; take it away")
	}
}

func (a *AWSSignIn) check(cluster string, problems *problem.List) {
	a.ClusterID = cmp.Or(a.ClusterID, cluster)
	checkLine(a.ClusterID, a.At.Field("clusterID"), problems)
	if a.Region != "" {
		checkRegion(a.Region, a.At.Field("region"), problems)
	}
	if a.Image != "" {
		checkImage(a.Image, a.At.Field("image"), problems)
	}
	a.checkModes(problems)
	first := map[string]problem.Place{}
	for i := range a.IdentityMappings {
		m := &a.IdentityMappings[i]
		m.check(a.BackendMode, problems)
		if m.Backend == iam.AccessEntries {
			m.checkAccessEntry(problems)
		}
		key := strings.ToLower(m.ARN) + strings.Replace(m.Backend, iam.MountedFile, iam.DynamicFile, 1)
		if other, taken := first[key]; taken {
			problems.Errorf(m.At.Field("arn"), "signs in as %s, as does the mapping at %s, since a role's path and letter case do not count; keep one",
				m.ARN, other)
		}
		first[key] = m.At
	}
}

func (a *AWSSignIn) checkModes(problems *problem.List) {
	var modes Values
	known := iam.Backends
	if a.hosted {
		known = []string{iam.AccessEntries, iam.EKSConfigMap}
	}
	for mode := range strings.SplitSeq(strings.Join(a.BackendMode, ","), ",") {
		mode = strings.TrimSpace(mode)
		switch {
		case slices.Contains(modes, mode):
			problems.Errorf(a.At.Field("backendMode"), "lists %s twice; keep one", mode)
		case a.hosted && slices.Contains(iam.Backends, mode) && !slices.Contains(known, mode):
			problems.Errorf(a.At.Field("backendMode"), "EKS has no %s backend; use %s or %s, or the aws provider", mode, known[0], known[1])
		case mode != "" || len(a.BackendMode) == 0:
			checkChoice(&mode, a.At.Field("backendMode"), problems, known...)
			modes = append(modes, mode)
		}
	}
	a.BackendMode = modes
	if modes == nil {
		a.BackendMode = Values{known[0]}
	}
}

func (m *IdentityMapping) check(modes []string, problems *problem.List) {
	m.Principal = strings.TrimSpace(m.ARN)
	if normal, err := iam.Normalize(strings.TrimSpace(m.ARN)); err == nil {
		m.ARN = normal
	} else if required(m.ARN, m.At.Field("arn"), problems) {
		problems.Unreadablef(m.At.Field("arn"), "%v", err)
	}
	checkChoice(&m.Backend, m.At.Field("backend"), problems, modes...)
	names := map[problem.Place]string{m.At.Field("username"): m.Username}
	for i, group := range m.Groups {
		names[m.At.Field("groups").Item(i)] = group
	}
	for at, name := range names {
		if err := iam.CheckTemplate(name); required(strings.TrimSpace(name), at, problems) && err != nil {
			problems.Errorf(at, "%v", err)
		}
	}
}

// SignIn returns the IAM settings in force, which EKS has even if the spec names none; else nil.
func (s *ClusterSpec) SignIn(cluster string) *AWSSignIn {
	if s.Authentication.AWS == nil && s.Provider.EKS != nil {
		return &AWSSignIn{ClusterID: cluster, Region: s.Provider.EKS.Region, BackendMode: Values{iam.AccessEntries}}
	}
	return s.Authentication.AWS
}
