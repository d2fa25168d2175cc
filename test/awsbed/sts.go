package awsbed

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// STS answers GetCallerIdentity for requests whose signature is right. Its zero value is ready, and needs no bed.
type STS struct{ keys sync.Map }

type identity struct {
	arn, userID string
	access      aws.Credentials
}

func (i identity) roleSession() (role, session string, ok bool) {
	_, rest, _ := strings.Cut(i.arn, ":assumed-role/")
	return strings.Cut(rest, "/")
}

// Credentials makes an access key for an identity.
func (s *STS) Credentials(arn string) aws.Credentials { return s.issue(identity{arn: arn}) }

func (s *STS) issue(who identity) aws.Credentials {
	unique := strings.ToUpper(digest(fmt.Append(nil, who))[:16])
	who.access = aws.Credentials{AccessKeyID: "AKIA" + unique, SecretAccessKey: "secret/of+" + unique}
	if _, session, ok := who.roleSession(); ok {
		who.userID = cmp.Or(who.userID, "AROA"+unique+":"+session)
		who.access.AccessKeyID, who.access.SessionToken = "ASIA"+unique, "token/of+"+unique+"=="
	}
	who.userID = cmp.Or(who.userID, "AIDA"+unique)
	s.keys.Store(who.access.AccessKeyID, who)
	return who.access
}

func (s *STS) verify(r *http.Request, body []byte) (identity, *fault) {
	signed, ok := signatureOf(r)
	if !ok {
		return identity{}, &fault{http.StatusForbidden, "MissingAuthenticationToken", "Request is missing Authentication Token"}
	}
	stored, _ := s.keys.Load(signed.keyID)
	who, known := stored.(identity)
	switch {
	case !known || signed.token != who.access.SessionToken:
		return who, &fault{http.StatusForbidden, "InvalidClientTokenId", "The security token included in the request is invalid."}
	case !signed.matches(r, body, who.access.SecretAccessKey):
		return who, &fault{http.StatusForbidden, "SignatureDoesNotMatch", "The request signature we calculated does not match the signature you provided."}
	case !signed.isCurrent(r, time.Now()):
		return who, &fault{http.StatusForbidden, "SignatureDoesNotMatch", "Signature expired: " + signed.date}
	case strings.HasSuffix(r.Host, ".amazonaws.com") && !isScopeOf(r.Host, signed):
		return who, &fault{http.StatusForbidden, "SignatureDoesNotMatch", "Credential should be scoped to the region and service of " + r.Host}
	}
	return who, nil
}

func isScopeOf(host string, s signature) bool {
	host = strings.NewReplacer("ec2-instance-connect-endpoint", "ec2-instance-connect", "api.pricing", "pricing").Replace(host)
	return strings.HasSuffix("."+host, "."+s.service+"."+s.region+".amazonaws.com") || (host == s.service+".amazonaws.com" && s.region == "us-east-1")
}

func (s *STS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if who, refusal := s.verify(r, body); refusal != nil {
		refusal.write(w, r, "sts")
	} else {
		answerSTS(w, r, who, parametersOf(r, body).Get("Action"))
	}
}

func answerSTS(w http.ResponseWriter, r *http.Request, who identity, action string) {
	if action != "GetCallerIdentity" {
		(&fault{http.StatusBadRequest, "InvalidAction", "The test bed does not know sts:" + action}).write(w, r, "sts")
		return
	}
	type result struct {
		Account, Arn string
		UserID       string `json:"UserId" xml:"UserId"`
	}
	type GetCallerIdentityResponse struct{ GetCallerIdentityResult result }
	answer := GetCallerIdentityResponse{result{strings.Split(who.arn, ":")[4], who.arn, who.userID}}
	if r.Header.Get("Accept") == "application/json" {
		_ = json.NewEncoder(w).Encode(map[string]any{"GetCallerIdentityResponse": answer})
	} else {
		_ = xml.NewEncoder(w).Encode(answer)
	}
}
