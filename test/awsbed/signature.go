package awsbed

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// signature is SigV4, in a header or a query. It is worked out here, so that it shares no code with the signers.
type signature struct {
	keyID, scope, region, service string
	date, headers, value, token   string
	presigned                     bool
}

func signatureOf(r *http.Request) (s signature, ok bool) {
	fields := r.URL.Query()
	s.presigned = fields.Has("X-Amz-Credential")
	if !s.presigned {
		fields = url.Values{"X-Amz-Date": r.Header["X-Amz-Date"], "X-Amz-Security-Token": r.Header["X-Amz-Security-Token"]}
		for part := range strings.SplitSeq(strings.TrimPrefix(r.Header.Get("Authorization"), "AWS4-HMAC-SHA256"), ",") {
			name, value, _ := strings.Cut(strings.TrimSpace(part), "=")
			fields.Set("X-Amz-"+name, value)
		}
	}
	s.keyID, s.scope, _ = strings.Cut(fields.Get("X-Amz-Credential"), "/")
	s.date, s.headers, s.value, s.token = fields.Get("X-Amz-Date"), fields.Get("X-Amz-SignedHeaders"), fields.Get("X-Amz-Signature"),
		fields.Get("X-Amz-Security-Token")
	scope := strings.Split(s.scope, "/")
	if len(scope) != 4 {
		return s, false
	}
	s.region, s.service = scope[1], scope[2]
	return s, true
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (s signature) matches(r *http.Request, body []byte, secret string) bool {
	query, payload := r.URL.Query(), digest(body)
	query.Del("X-Amz-Signature")
	if claimed := r.Header.Get("X-Amz-Content-Sha256"); s.service == "s3" && len(claimed) != len(payload) {
		payload = cmp.Or(claimed, "UNSIGNED-PAYLOAD")
	}
	var headers strings.Builder
	for name := range strings.SplitSeq(s.headers, ";") {
		value := strings.Join(strings.Fields(strings.Join(r.Header.Values(name), ",")), " ")
		fmt.Fprintf(&headers, "%s:%s\n", name, cmp.Or(value, map[string]string{"host": r.Host, "content-length": strconv.Itoa(len(body))}[name]))
	}
	canonical := strings.Join([]string{r.Method, cmp.Or(r.URL.EscapedPath(), "/"), strings.ReplaceAll(query.Encode(), "+", "%20"), headers.String(),
		s.headers, payload}, "\n")
	key := []byte("AWS4" + secret)
	for _, part := range append(strings.Split(s.scope, "/"), strings.Join([]string{"AWS4-HMAC-SHA256", s.date, s.scope, digest([]byte(canonical))}, "\n")) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return hex.EncodeToString(key) == s.value
}

// isCurrent gives STS's URLs fifteen minutes whatever they ask for, as STS does.
func (s signature) isCurrent(r *http.Request, now time.Time) bool {
	const leeway = 15 * time.Minute
	signed, err := time.Parse("20060102T150405Z", s.date)
	life := leeway
	if s.presigned && s.service != "sts" {
		life, _ = time.ParseDuration(r.URL.Query().Get("X-Amz-Expires") + "s")
	}
	return err == nil && now.Sub(signed) <= life && signed.Sub(now) <= leeway
}
