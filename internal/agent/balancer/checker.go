package balancer

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
)

// checker asks API servers whether they are ready.
type checker struct{ *http.Client }

func newChecker() checker {
	// Clients verify the server themselves; the check only reads a status.
	return checker{&http.Client{Timeout: 2 * dialTimeout, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}}
}

func (c checker) ask(ctx context.Context, address string) (ready, answered bool) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address+"/readyz", nil)
	response, err := c.Do(request)
	if err != nil {
		return false, false
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	// A server that refuses anonymous requests is taken at its word that it is up.
	return response.StatusCode == http.StatusOK || response.StatusCode == http.StatusUnauthorized, true
}
