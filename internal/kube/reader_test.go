package kube

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

func TestAReaderChangesNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer admin" || r.Header.Get("Impersonate-User") != "" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	admin, _ := New(&rest.Config{Host: server.URL, BearerToken: "admin"})
	reader, _ := ForReader(func(context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		go admin.ServeReader(t.Context(), far, far) //nolint:errcheck // A failure shows in the requests.
		return near, nil
	})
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
