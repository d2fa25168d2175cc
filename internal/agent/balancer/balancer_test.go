package balancer

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"slipway/internal/sys/retry"
)

// apiServer answers with its name.
type apiServer struct {
	*httptest.Server
	unready atomic.Bool
	checks  atomic.Int32
}

func newAPIServer(t *testing.T, name string) *apiServer {
	t.Helper()
	s := &apiServer{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/readyz" {
			s.checks.Add(1)
			if s.unready.Load() {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}
		fmt.Fprint(w, name)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

// awaitCheck returns once the balancer has taken in a check that began after the call.
func (s *apiServer) awaitCheck(t *testing.T) {
	t.Helper()
	for goal := s.checks.Load() + 2; s.checks.Load() < goal; {
		retry.Sleep(t.Context(), time.Millisecond)
	}
}

// serve returns a function that checks who answers new connections.
func serve(t *testing.T, preferred, other *apiServer) (wantAnswers func(name string)) {
	t.Helper()
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	addresses := []string{preferred.Listener.Addr().String(), other.Listener.Addr().String()}
	b := &Balancer{Backends: func() []string { return addresses }, Preferred: addresses[0], Interval: 5 * time.Millisecond}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- b.Serve(ctx, listener) }()
	t.Cleanup(func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	preferred.awaitCheck(t)
	other.awaitCheck(t)
	return func(name string) {
		t.Helper()
		for range 10 {
			request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+listener.Addr().String(), nil)
			request.Close = true
			response, err := other.Client().Do(request)
			if err != nil {
				t.Fatal(err)
			}
			got, _ := io.ReadAll(response.Body)
			response.Body.Close()
			if string(got) != name {
				t.Fatalf("%s answered, want %s", got, name)
			}
		}
	}
}

func TestPreferredServerIsUsedWhileItIsReady(t *testing.T) {
	local, peer := newAPIServer(t, "local"), newAPIServer(t, "peer")
	wantAnswers := serve(t, local, peer)
	for _, name := range []string{"local", "peer", "local"} {
		local.unready.Store(name == "peer")
		local.awaitCheck(t)
		wantAnswers(name)
	}
}

func TestNoRequestFailsWhenAServerDiesEvenIfTheOtherIsUnready(t *testing.T) {
	local, peer := newAPIServer(t, "local"), newAPIServer(t, "peer")
	peer.unready.Store(true)
	wantAnswers := serve(t, local, peer)
	local.Close()
	wantAnswers("peer")
}

func TestClientsAreRefusedWhileNoUnreadyServerIsToBeTried(t *testing.T) {
	local, peer := newAPIServer(t, "local"), newAPIServer(t, "peer")
	local.unready.Store(true)
	var tries atomic.Bool
	addresses := []string{local.Listener.Addr().String(), peer.Listener.Addr().String()}
	b := &Balancer{Backends: func() []string { return addresses }, TriesUnready: tries.Load, servers: map[string]*server{}}
	for _, c := range []struct {
		peerIsReady, tries bool
		want               int
	}{{true, false, 2}, {false, false, 0}, {false, true, 2}} {
		peer.unready.Store(!c.peerIsReady)
		tries.Store(c.tries)
		for address, s := range b.update() {
			b.check(t.Context(), newChecker(), address, s)
		}
		if got := b.candidates(); len(got) != c.want {
			t.Errorf("%+v: the candidates are %v", c, got)
		}
	}
}
