package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
)

func TestAReaderChangesNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer admin" || r.Header.Get("Impersonate-User") != "" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	reader := readerOf(t, server)
	const pod = "/api/v1/namespaces/a/pods/b"
	for line, passes := range map[string]bool{
		"GET " + pod: true, "PATCH " + pod + "?dryRun=All": true, "GET /api/v1/namespaces/proxy/pods/exec": true,
		"PATCH " + pod: false, "PATCH " + pod + "?dryRun=": false, "DELETE " + pod + "?dryRun=All": false, "POST /api/v1/namespaces": false,
		"GET " + pod + "/exec": false, "GET " + pod + "/%65xec": false, "GET /" + pod + "/exec": false, "GET /api/v1/nodes/a/proxy/run": false,
		"PATCH /api/v1/namespaces/a/services/b/proxy/c?dryRun=All": false,
	} {
		method, target, _ := strings.Cut(line, " ")
		request, _ := http.NewRequestWithContext(t.Context(), method, reader.Config.Host+target, nil)
		request.Header.Set("Impersonate-User", "other")
		response, err := reader.Config.Transport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if want := map[bool]int{true: http.StatusOK, false: http.StatusMethodNotAllowed}[passes]; response.StatusCode != want {
			t.Errorf("%s gives %s", line, response.Status)
		}
	}
}

func TestAReaderGetsDigestsOfSecrets(t *testing.T) {
	const secret = `{"metadata": {"name": "a", "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "c2VjcmV0"}}, "data": {"a": "c2VjcmV0", "b": "c2VjcmV0", "c": "eA=="}}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Accept") != "application/json":
			fmt.Fprint(w, "k8s\x00c2VjcmV0")
		case strings.HasSuffix(r.URL.Path, "/secrets"):
			fmt.Fprint(w, `{"items": [`+secret+`]}`)
		default:
			fmt.Fprint(w, secret)
		}
	}))
	defer server.Close()
	reader := readerOf(t, server)
	const one = "/api/v1/namespaces/a/secrets/a"
	for line, passes := range map[string]bool{
		"GET " + one + " -": true, "GET /api/v1/secrets -": true, "GET /api/v1/namespaces/a/%73ecrets -": true, "PATCH " + one + "?dryRun=All apply-patch+yaml": true,
		"GET /api/v1/secrets?watch=1 -": false, "GET /api/v1/watch/secrets -": false, "PATCH " + one + "?dryRun=All json-patch+json": false,
	} {
		words := strings.Fields(line)
		request, _ := http.NewRequestWithContext(t.Context(), words[0], reader.Config.Host+words[1], nil)
		request.Header = http.Header{"Accept": {"application/vnd.kubernetes.protobuf"}, "Content-Type": {"application/" + words[2]}}
		response, err := reader.Config.Transport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if (response.StatusCode == http.StatusOK) != passes || strings.Contains(string(body), "c2VjcmV0") {
			t.Errorf("%s gives %s: %s", line, response.Status, body)
		}
	}
	var got core.Secret
	body, _ := reader.Core.RESTClient().Get().AbsPath(one).DoRaw(t.Context())
	if err := json.Unmarshal(body, &got); err != nil || !bytes.Equal(got.Data["a"], got.Data["b"]) || bytes.Equal(got.Data["a"], got.Data["c"]) {
		t.Errorf("the digests do not tell equal values from others: %s, %v", body, err)
	}
}

func readerOf(t *testing.T, server *httptest.Server) *Client {
	admin, _ := New(&rest.Config{Host: server.URL, BearerToken: "admin"})
	reader, _ := ForReader(func(context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		go admin.ServeReader(t.Context(), far, far) //nolint:errcheck // A failure shows in the requests.
		return near, nil
	})
	return reader
}
