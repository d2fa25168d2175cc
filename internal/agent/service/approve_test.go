package service

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	certificates "k8s.io/api/certificates/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"slipway/internal/agent"
	"slipway/internal/agent/records"
	"slipway/internal/kube"
	"slipway/internal/node/revision"
)

func servingRequest(t *testing.T, node string) signingRequest {
	t.Helper()
	user, groups := "system:node:"+node, []string{"system:nodes"}
	template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: user, Organization: groups}, DNSNames: []string{node}}
	der, err := x509.CreateCertificateRequest(rand.Reader, template, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	return signingRequest{ObjectMeta: meta.ObjectMeta{Name: "csr-" + node}, Spec: certificates.CertificateSigningRequestSpec{
		SignerName: certificates.KubeletServingSignerName, Username: user, Groups: groups,
		Usages:  []certificates.KeyUsage{certificates.UsageDigitalSignature, certificates.UsageServerAuth},
		Request: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})}}
}

// listAndWatch serves a list, and then a watch with the events that are sent.
func listAndWatch(list any, events <-chan string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Query().Get("watch") == "" {
			_ = json.NewEncoder(w).Encode(list)
			return
		}
		for http.NewResponseController(w).Flush() == nil {
			select {
			case event := <-events:
				_, _ = w.Write([]byte(event))
			case <-r.Context().Done():
				return
			}
		}
	}
}

func TestARequestIsApprovedOnceItsNodeComes(t *testing.T) {
	const requests = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
	nodeEvents, approved := make(chan string, 1), make(chan signingRequest, 100)
	var failed atomic.Bool
	api := http.NewServeMux()
	api.Handle("GET /api/v1/nodes", listAndWatch(struct{}{}, nodeEvents))
	api.Handle("GET "+requests, listAndWatch(certificates.CertificateSigningRequestList{
		Items: []signingRequest{servingRequest(t, "late"), servingRequest(t, "unknown")}}, nil))
	api.HandleFunc("PUT "+requests+"/{name}/approval", func(w http.ResponseWriter, r *http.Request) {
		var csr signingRequest
		if !failed.Swap(true) || json.NewDecoder(r.Body).Decode(&csr) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		approved <- csr
		w.WriteHeader(http.StatusConflict) // Another member was first.
	})
	server := httptest.NewServer(api)
	defer server.Close()
	admin, err := kube.New(&rest.Config{Host: server.URL, ContentConfig: rest.ContentConfig{ContentType: "application/json"}})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	s := &service{Node: &agent.Node{Root: records.Root(t.TempDir())}}
	s.revision.Store(&revision.Revision{ID: "first"})
	s.changing.Store(true)
	go s.approveServingCertificates(ctx, admin)

	nodeEvents <- `{"type": "ADDED", "object": {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "late"}}}`
	select {
	case csr := <-approved:
		if csr.Name != "csr-late" || len(csr.Status.Conditions) != 1 || csr.Status.Conditions[0].Type != certificates.CertificateApproved {
			t.Errorf("%s got %v", csr.Name, csr.Status.Conditions)
		}
	case <-ctx.Done():
		t.Fatal("nothing was approved")
	}
}
