//go:build e2e

package e2e

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"slipway/test/awsbed"
)

const (
	stsRegion   = "eu-west-1"
	stsHost     = "sts." + stsRegion + ".amazonaws.com"
	emptyDigest = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
)

// stsDouble is an HTTP proxy that leads every CONNECT to its own STS.
type stsDouble struct {
	awsbed.STS
	proxy, ca string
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

// presignedToken is a token as any client makes it.
func presignedToken(credentials aws.Credentials, clusterID string, signedAt time.Time) string {
	request := must(http.NewRequestWithContext(context.Background(), http.MethodGet, "https://"+stsHost+"/?Action=GetCallerIdentity&Version=2011-06-15&X-Amz-Expires=60", nil))
	request.Header.Set("X-K8s-Aws-Id", clusterID)
	signed, _, err := v4.NewSigner().PresignHTTP(context.Background(), credentials, request, emptyDigest, "sts", stsRegion, signedAt)
	return "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(must(signed, err)))
}
