//go:build e2e

package e2e

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

const (
	stsRegion   = "eu-west-1"
	stsHost     = "sts." + stsRegion + ".amazonaws.com"
	emptyDigest = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
)

// stsDouble answers GetCallerIdentity for URLs whose SigV4 signature is right.
// It is an HTTP proxy that leads every CONNECT to itself.
type stsDouble struct {
	proxy, ca  string
	identities sync.Map
}

func startSTS(t *testing.T, host string) *stsDouble {
	t.Helper()
	ca, key := selfSigned(t, stsHost)
	sts := &stsDouble{ca: ca}
	inner := tls.NewListener(listen(t, "127.0.0.1:0"), &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair([]byte(ca), []byte(key)))}})
	go func() { _ = (&http.Server{Handler: sts, ReadHeaderTimeout: time.Minute}).Serve(inner) }()
	sts.proxy = serve(t, host, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != stsHost+":443" {
			http.Error(w, "only STS is here", http.StatusBadGateway)
			return
		}
		server := must((&net.Dialer{}).DialContext(r.Context(), "tcp", inner.Addr().String()))
		defer server.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, client) }()
		_, _ = io.Copy(client, server)
	}))
	return sts
}

// credentials makes an access key for an identity.
func (s *stsDouble) credentials(arn string) aws.Credentials {
	digest := sha256.Sum256([]byte(arn))
	id := "AKIA" + strings.ToUpper(hex.EncodeToString(digest[:8]))
	s.identities.Store(id, arn)
	return aws.Credentials{AccessKeyID: id, SecretAccessKey: "secret-of-" + id}
}

// ServeHTTP works the signature out itself, so that it shares no code with the signers.
func (s *stsDouble) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	id, scope, _ := strings.Cut(query.Get("X-Amz-Credential"), "/")
	signature, signedHeaders := query.Get("X-Amz-Signature"), query.Get("X-Amz-SignedHeaders")
	query.Del("X-Amz-Signature")
	r.Header.Set("Host", r.Host)
	var headers strings.Builder
	for name := range strings.SplitSeq(signedHeaders, ";") {
		fmt.Fprintf(&headers, "%s:%s\n", name, r.Header.Get(name))
	}
	canonical := sha256.Sum256([]byte(strings.Join([]string{r.Method, "/", strings.ReplaceAll(query.Encode(), "+", "%20"), headers.String(), signedHeaders, emptyDigest}, "\n")))
	key := []byte("AWS4secret-of-" + id)
	for _, part := range append(strings.Split(scope, "/"), strings.Join([]string{"AWS4-HMAC-SHA256", query.Get("X-Amz-Date"), scope, hex.EncodeToString(canonical[:])}, "\n")) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	identity, known := s.identities.Load(id)
	if !known || hex.EncodeToString(key) != signature {
		http.Error(w, `{"Error":{"Code":"SignatureDoesNotMatch"}}`, http.StatusForbidden)
		return
	}
	arn, userID := fmt.Sprint(identity), "AIDA"+id
	if strings.Contains(arn, ":assumed-role/") {
		userID = "AROA" + id + ":" + arn[strings.LastIndex(arn, "/")+1:]
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"GetCallerIdentityResponse": map[string]any{
		"GetCallerIdentityResult": map[string]string{"Account": strings.Split(arn, ":")[4], "Arn": arn, "UserId": userID}}})
}

// presignedToken is a token as any client makes it.
func presignedToken(credentials aws.Credentials, clusterID string, signedAt time.Time) string {
	request := must(http.NewRequestWithContext(context.Background(), http.MethodGet, "https://"+stsHost+"/?Action=GetCallerIdentity&Version=2011-06-15&X-Amz-Expires=60", nil))
	request.Header.Set("X-K8s-Aws-Id", clusterID)
	signed, _, err := v4.NewSigner().PresignHTTP(context.Background(), credentials, request, emptyDigest, "sts", stsRegion, signedAt)
	return "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(must(signed, err)))
}
