// Package awsauth reads the aws-auth ConfigMap, IAMIdentityMappings and aws-iam-authenticator's config.
package awsauth

import (
	"regexp"
	"slices"
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/iam"
	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
)

// The reasons for leaving out the mapping of an account, and that of nodes.
const (
	WholeAccounts = "Slipway maps no whole account; map each role or user"
	OldNodes      = "it lets the old cluster's nodes in; Slipway signs its own in"
)

var lists = []string{"mapRoles", "mapUsers", "mapAccounts"}

// Knows reports whether a document is one of these.
func Knows(doc *source.Field) bool {
	switch kind := doc.Get("kind"); {
	case kind.Is("IAMIdentityMapping"):
		return true
	case kind.Is("ConfigMap"):
		return doc.Get("metadata.name").Is("aws-auth", "aws-iam-authenticator") || doc.Get("data").Get(lists...) != nil
	default:
		return kind == nil && (doc.Get("clusterID") != nil || doc.Get(lists...) != nil ||
			(doc.Get("server").Shape() == document.Mapping && doc.Get("server").Get(lists...) != nil))
	}
}

// Read adds the documents' mappings to a draft.
func Read(d *draft.Draft, docs []*source.Field) {
	for _, doc := range docs {
		switch kind := doc.Get("kind"); {
		case kind.Is("IAMIdentityMapping"):
			doc.Get("metadata.name").Carry()
			Add(d, doc.Get("spec"))
			if doc.Get("spec") == nil {
				doc.Errorf("has no spec")
			}
		case kind.Is("ConfigMap"):
			readConfigMap(d, doc)
		default:
			readConfig(d, doc)
		}
	}
}

func readConfigMap(d *draft.Draft, doc *source.Field) {
	doc.Get("metadata.name").Carry()
	doc.Get("metadata.namespace").Carry()
	for _, entry := range doc.Get("data").Entries() {
		known := slices.IndexFunc(lists, func(name string) bool { return strings.EqualFold(name, entry.Name()) })
		switch name := strings.ToLower(entry.Name()); {
		case known < 0 && (strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml")):
			for _, config := range entry.Embedded() {
				readConfig(d, config)
			}
		case known < 0:
			entry.Because("the authenticator reads only " + strings.Join(lists, ", "))
		case entry.Shape() != document.Single:
			entry.Errorf("must be text, or the authenticator reads none of its entries; write %s: |", lists[known])
		case lists[known] == "mapAccounts":
			entry.Because(WholeAccounts)
		default:
			if lists[known] != entry.Name() {
				entry.Notef("read as %s; the old cluster ignored it for its letter case, so check who gains access", lists[known])
			}
			for _, list := range entry.Embedded() {
				AddAll(d, list)
			}
		}
	}
}

func readConfig(d *draft.Draft, config *source.Field) {
	server := config.Get("server")
	if server == nil {
		server = config // The file of the DynamicFile backend has the lists alone.
	}
	Configure(d, config.Get("clusterID"), server.Get("backendMode"))
	AddAll(d, server.Get("mapRoles"))
	AddAll(d, server.Get("mapUsers"))
	server.Get("mapAccounts").Because(WholeAccounts)
	server.Explain(source.Reasons{"port address hostname stateDir generateKubeconfig kubeconfig kubeconfigPregenerated dynamicfilepath": "Slipway runs the authenticator, and sets it"})
	config.Get("defaultRole").Because("it is a setting of the client")
}

// Configure sets the cluster ID and the backends, either of which may be missing.
func Configure(d *draft.Draft, clusterID, backendMode *source.Field) {
	signIn := d.Spec.At("authentication", "aws")
	signIn.Set("clusterID", draft.Text(clusterID))
	for _, item := range backendMode.Items() {
		for mode := range strings.SplitSeq(item.Text(), ",") {
			mode = strings.TrimSpace(mode)
			if i := slices.IndexFunc(iam.Backends, func(known string) bool { return strings.EqualFold(known, mode) }); i >= 0 {
				signIn.Add("backendMode", iam.Backends[i], item)
			} else if mode != "" {
				item.Errorf("names an unknown backend; the choices are %s", strings.Join(iam.Backends, ", "))
			}
		}
	}
}

// AddAll adds a list of mappings.
func AddAll(d *draft.Draft, list *source.Field) {
	for _, entry := range list.Items() {
		Add(d, entry)
	}
}

// Add adds a mapping that has an ARN, a username and groups.
func Add(d *draft.Draft, entry *source.Field) {
	if entry == nil {
		return
	}
	arn, username := entry.Get("arn", "roleARN", "userARN"), entry.Get("username")
	if entry.Get("sso") != nil {
		entry.Refuse("Slipway matches no permission set by name; map the ARN of its role")
		return
	}
	if arn.Text() == "" {
		entry.Errorf("names no role or user; give it a rolearn, userarn or arn")
		return
	}
	mapping := draft.Of(draft.Map{"username": draft.Text(username)})
	for _, group := range entry.Get("groups").Items() {
		if group.Shape() == document.Single && group.Unquoted() && strings.Contains(group.Text(), " - ") {
			group.Errorf("takes in the next line, which is indented too far; line the dashes up, or quote the group if it is meant")
		}
		if group.Is("system:nodes", "system:bootstrappers") {
			entry.Refuse(OldNodes)
			return
		}
		mapping.Add("groups", draft.Text(group))
	}
	AddFor(d, arn, mapping)
}

var arnPattern = regexp.MustCompile(`^(arn:[a-z-]+:iam::)([^:]*)(:.*)$`)

var accountPattern = regexp.MustCompile(`^\d{12}$`)

// AddFor adds a mapping for an ARN. As in the authenticator, the last one for an identity wins.
func AddFor(d *draft.Draft, f *source.Field, mapping *draft.Node) {
	arn := draft.Text(f)
	if match := arnPattern.FindStringSubmatch(f.Text()); match != nil && !accountPattern.MatchString(match[2]) {
		arn = draft.Of(match[1]+draft.NoAccount+match[3], f).Todo("the account is a placeholder, as the source's is not 12 digits")
	}
	mapping.Set("arn", arn)
	mapping.Default("username", draft.Of(defaultUsername(arn.String()), f).Noted("the source names no user, so the name is the ARN that signs in"))
	d.Spec.At("authentication", "aws").Add("identityMappings", mapping)
}

// defaultUsername is the one that an EKS access entry gets.
func defaultUsername(arn string) string {
	account, role, isRole := strings.Cut(arn, ":role/")
	if !isRole {
		return arn
	}
	return strings.Replace(account, ":iam:", ":sts:", 1) + ":assumed-role/" + role[strings.LastIndex(role, "/")+1:] + "/{{SessionName}}"
}
