package kube

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

func TestTheReadOnlyAddressOnlyReads(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.URL, " ", r.Header.Get("Authorization"))
	}))
	defer api.Close()
	address, err := (&Client{Config: &rest.Config{Host: api.URL, BearerToken: "admin"}}).ServeReadOnly(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ method, url, want string }{
		{http.MethodGet, address + "/api/v1/secrets?limit=1", "/api/v1/secrets?limit=1 Bearer admin"},
		{http.MethodDelete, address + "/api/v1/secrets", "Method Not Allowed\n"},
		{http.MethodGet, strings.TrimSuffix(address, path.Base(address)) + "api/v1/secrets", "404 page not found\n"},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), c.method, c.url, nil)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		got, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if string(got) != c.want {
			t.Errorf("%s %s: got %q, want %q", c.method, c.url, got, c.want)
		}
	}
}
