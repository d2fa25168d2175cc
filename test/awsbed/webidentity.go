package awsbed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// serveWebIdentity is AssumeRoleWithWebIdentity, which takes no signature.
func (b *Bed) serveWebIdentity(w http.ResponseWriter, r *http.Request, given url.Values) {
	name, session := path.Base(given.Get("RoleArn")), given.Get("RoleSessionName")
	call := Call{Caller: source(r), Action: "sts:AssumeRoleWithWebIdentity", Resource: given.Get("RoleArn")}
	if err := b.trusts(r.Context(), given.Get("RoleArn"), given.Get("WebIdentityToken")); err != nil {
		call.Refusal = err.Error()
		b.record(call)
		denial("sts", "Not authorized to perform sts:AssumeRoleWithWebIdentity: "+err.Error()).write(w, r, "sts")
		return
	}
	b.record(call)
	access := b.RoleCredentials(name, session)
	fmt.Fprintf(w, "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>"+
		"<SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>",
		access.AccessKeyID, access.SecretAccessKey, access.SessionToken, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
}

// trusts checks a token against the keys that its issuer has published, and then against the role's trust policy.
func (b *Bed) trusts(ctx context.Context, roleARN, text string) error {
	token, err := jwt.ParseSigned(text, []jose.SignatureAlgorithm{jose.RS256})
	if err != nil {
		return err
	}
	var claims jwt.Claims
	if err := token.UnsafeClaimsWithoutVerification(&claims); err != nil {
		return err
	}
	now, host := b.state(), strings.TrimPrefix(claims.Issuer, "https://")
	provider := "arn:aws:iam::" + Account + ":oidc-provider/" + host
	if now.Issuers[provider] == nil {
		return fmt.Errorf("the account has no OIDC provider for %s", claims.Issuer)
	}
	var discovery struct {
		Issuer string
		Keys   string `json:"jwks_uri"`
	}
	var keys jose.JSONWebKeySet
	if err := b.readPublic(ctx, claims.Issuer+"/.well-known/openid-configuration", &discovery); err != nil {
		return err
	}
	if err := cmp.Or(b.readPublic(ctx, discovery.Keys, &keys), token.Claims(&keys, &claims),
		claims.Validate(jwt.Expected{Issuer: discovery.Issuer, AnyAudience: now.Issuers[provider]})); err != nil {
		return err
	}
	found := now.Roles[path.Base(roleARN)]
	if found.ARN != roleARN {
		return errors.New("there is no such role")
	}
	return found.Trust.grants("Federated", provider,
		access{"sts:AssumeRoleWithWebIdentity", roleARN, map[string]string{host + ":aud": claims.Audience[0], host + ":sub": claims.Subject}})
}

// readPublic gets a JSON document from S3 as a stranger would.
func (b *Bed) readPublic(ctx context.Context, address string, into any) error {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(address, "https://"), ".s3."+Region+".amazonaws.com/")
	if err := b.state().BucketPolicies[bucket].grants("AWS", "*", access{"s3:GetObject", "arn:aws:s3:::" + bucket + "/" + key, nil}); err != nil {
		return fmt.Errorf("%s is not public: %w", address, err)
	}
	object, err := s3.NewFromConfig(b.RootConfig()).GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		return err
	}
	defer object.Body.Close()
	return json.NewDecoder(object.Body).Decode(into)
}

// grants evaluates a resource's own policy for a principal.
func (p policy) grants(kind, principal string, a access) error {
	p.Statement = slices.DeleteFunc(slices.Clone(p.Statement), func(s statement) bool { return !slices.Contains(s.Principal[kind], principal) })
	for i, s := range p.Statement {
		if s.Resource == nil { // A trust policy names none.
			p.Statement[i].Resource = []string{a.resource}
		}
	}
	return evaluate([]policy{p}, a)
}
