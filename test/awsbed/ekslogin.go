package awsbed

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func (b *Bed) serveTokenReview(w http.ResponseWriter, r *http.Request) {
	var review authenticationv1.TokenReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	who, err := b.identify(r.Context(), r.PathValue("cluster"), review.Spec.Token)
	if err == nil {
		review.Status.User, err = b.mapIdentity(r.Context(), r.PathValue("cluster"), who)
	}
	review.Status.Authenticated = err == nil
	if err != nil {
		review.Status.Error = err.Error()
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

var stsAddress = regexp.MustCompile(`^https://sts\.([a-z0-9-]+\.)?amazonaws\.com$`)

func (b *Bed) identify(ctx context.Context, cluster, token string) (identity, error) {
	encoded, hasPrefix := strings.CutPrefix(token, "k8s-aws-v1.")
	address, err := base64.RawURLEncoding.DecodeString(encoded)
	if !hasPrefix || err != nil {
		return identity{}, errors.New("it is no token of AWS's")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, string(address), nil)
	if err != nil {
		return identity{}, err
	}
	request.Header.Set("X-K8s-Aws-Id", cluster)
	signed, _ := signatureOf(request)
	// With AWS_ENDPOINT_URL set, a client signs for the front.
	if server := request.URL.Scheme + "://" + request.Host; (!stsAddress.MatchString(server) && server != b.front) ||
		request.URL.Query().Get("Action") != "GetCallerIdentity" || !slices.Contains(strings.Split(signed.headers, ";"), "x-k8s-aws-id") {
		return identity{}, errors.New("the token is no GetCallerIdentity for a cluster")
	}
	who, refusal := b.sts.verify(request, nil)
	if refusal != nil {
		return who, errors.New(refusal.message)
	}
	return who, nil
}

var rolePath = regexp.MustCompile(`:role/.*/`)

// mapIdentity asks the access entries, and then aws-auth, as far as the cluster's mode has them.
func (b *Bed) mapIdentity(ctx context.Context, name string, who identity) (user authenticationv1.UserInfo, err error) {
	now, principal, account := b.state(), who.arn, strings.Split(who.arn, ":")[4]
	cluster := now.Clusters[name]
	role, session, isRole := who.roleSession()
	if isRole {
		principal = "arn:aws:iam::" + account + ":role/" + role
	}
	entry, found := AccessEntry{Policies: []string{adminPolicy}}, who.arn == Operator && cluster.CreatorIsAdmin
	for arn, candidate := range cluster.Entries {
		if rolePath.ReplaceAllString(arn, ":role/") == principal {
			entry, found = candidate, true
		}
	}
	if !found && cluster.Mode != "API" {
		entry, found = b.plane(name).fromAWSAuth(ctx, principal, account)
	}
	if entry.Type == "EC2_LINUX" {
		entry.Username, entry.Groups = "system:node:{{EC2PrivateDNSName}}", []string{"system:nodes"}
	}
	instance, isInstance := now.instance(session)
	if !found || (strings.Contains(entry.Username, "{{EC2PrivateDNSName}}") && !isInstance) {
		return user, fmt.Errorf("%s is not mapped", who.arn)
	}
	fill := strings.NewReplacer("{{EC2PrivateDNSName}}", instance.Hostname, "{{AccountID}}", account, "{{SessionNameRaw}}", session, "{{SessionName}}",
		strings.ReplaceAll(session, "@", "-"))
	user.Username, user.UID = fill.Replace(cmp.Or(entry.Username, who.arn)), "aws-iam-authenticator:"+account+":"+who.userID
	for _, group := range entry.Groups {
		user.Groups = append(user.Groups, fill.Replace(group))
	}
	for _, arn := range entry.Policies {
		user.Groups = append(user.Groups, "eks:"+path.Base(arn))
	}
	return user, nil
}

func (p *controlPlane) fromAWSAuth(ctx context.Context, principal, account string) (AccessEntry, bool) {
	found, err := p.client.CoreV1().ConfigMaps("kube-system").Get(ctx, "aws-auth", metav1.GetOptions{})
	if err != nil {
		return AccessEntry{}, false
	}
	for _, key := range []string{"mapRoles", "mapUsers"} {
		var mappings []struct {
			RoleARN, UserARN, Username string
			Groups                     []string
		}
		_ = yaml.Unmarshal([]byte(found.Data[key]), &mappings) // EKS drops a key that does not parse.
		for _, m := range mappings {
			if strings.EqualFold(m.RoleARN+m.UserARN, principal) {
				return AccessEntry{Username: m.Username, Groups: m.Groups}, true
			}
		}
	}
	var accounts []string
	_ = yaml.Unmarshal([]byte(found.Data["mapAccounts"]), &accounts)
	return AccessEntry{Username: principal}, slices.Contains(accounts, account)
}
