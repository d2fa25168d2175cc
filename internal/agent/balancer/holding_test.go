package balancer

import (
	"net"
	"net/http"
	"testing"
	"time"
)

// askThroughHoldingProxy returns the status of a request for /readyz, once there is one.
func askThroughHoldingProxy(t *testing.T, server *apiServer, patience time.Duration) <-chan string {
	t.Helper()
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = HoldingProxy{server.Listener.Addr().String(), patience}.Serve(t.Context(), listener) }()
	answer := make(chan string, 1)
	go func() {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+listener.Addr().String()+"/readyz", nil)
		response, err := server.Client().Do(request)
		if err != nil {
			answer <- err.Error()
			return
		}
		response.Body.Close()
		answer <- response.Status
	}()
	return answer
}

func TestHoldingProxyHoldsAClientUntilTheServerIsReady(t *testing.T) {
	server := newAPIServer(t, "lone")
	server.unready.Store(true)
	answer := askThroughHoldingProxy(t, server, time.Hour)
	for server.checks.Load() < 2 && len(answer) == 0 {
		time.Sleep(time.Millisecond)
	}
	server.unready.Store(false)
	if got := <-answer; got != "200 OK" {
		t.Errorf("the client got %s", got)
	}
}

func TestHoldingProxyAtLastLetsAClientThroughToAnUnreadyServer(t *testing.T) {
	server := newAPIServer(t, "lone")
	server.unready.Store(true)
	if got := <-askThroughHoldingProxy(t, server, time.Millisecond); got != "500 Internal Server Error" {
		t.Errorf("the client got %s", got)
	}
}
