package balancer

import (
	"net"
	"net/http"
	"testing"
	"time"
)

// askThroughLobby returns the status of a request for /readyz, once there is one.
func askThroughLobby(t *testing.T, server *apiServer, patience time.Duration) <-chan string {
	t.Helper()
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = Lobby{server.Listener.Addr().String(), patience}.Serve(t.Context(), listener) }()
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

func TestLobbyHoldsAClientUntilTheServerIsReady(t *testing.T) {
	server := newAPIServer(t, "lone")
	server.unready.Store(true)
	answer := askThroughLobby(t, server, time.Hour)
	for server.checks.Load() < 2 && len(answer) == 0 {
		time.Sleep(time.Millisecond)
	}
	server.unready.Store(false)
	if got := <-answer; got != "200 OK" {
		t.Errorf("the client got %s", got)
	}
}

func TestLobbyAtLastLetsAClientThroughToAnUnreadyServer(t *testing.T) {
	server := newAPIServer(t, "lone")
	server.unready.Store(true)
	if got := <-askThroughLobby(t, server, time.Millisecond); got != "500 Internal Server Error" {
		t.Errorf("the client got %s", got)
	}
}
