//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"google.golang.org/grpc"
	authentication "k8s.io/api/authentication/v1"
	authorization "k8s.io/api/authorization/v1"
	kms "k8s.io/kms/apis/v2"
)

// With this argument the test binary, copied to a node, is what a user would
// run there: two webhooks and a KMS plugin.
const nodeServicesArg = "node-services"

const (
	webhookToken = "let-ana-in"
	webhookUser  = "ana"
)

func runNodeServices() {
	const socket = "/run/kms/plugin.sock"
	_ = os.MkdirAll("/run/kms", 0o700)
	_ = os.Remove(socket)
	plugin := grpc.NewServer()
	kms.RegisterKeyManagementServiceServer(plugin, reversingKMS{})
	go func() {
		log.Fatal(plugin.Serve(must((&net.ListenConfig{}).Listen(context.Background(), "unix", socket))))
	}()

	http.HandleFunc("/authenticate", review(func(r *authentication.TokenReview) {
		if r.Spec.Token == webhookToken {
			r.Status = authentication.TokenReviewStatus{Authenticated: true, User: authentication.UserInfo{Username: webhookUser}}
		}
	}))
	http.HandleFunc("/authorize", review(func(r *authorization.SubjectAccessReview) {
		asked := r.Spec.ResourceAttributes
		r.Status.Allowed = r.Spec.User == webhookUser && asked != nil && asked.Resource == "configmaps"
	}))
	log.Fatal((&http.Server{Addr: "127.0.0.1:9443", ReadHeaderTimeout: time.Minute}).ListenAndServe())
}

func review[T any](decide func(*T)) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		var asked T
		if err := json.NewDecoder(request.Body).Decode(&asked); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		decide(&asked)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(asked)
	}
}

type reversingKMS struct {
	kms.UnimplementedKeyManagementServiceServer
}

func reversed(data []byte) []byte {
	data = slices.Clone(data)
	slices.Reverse(data)
	return data
}

func (reversingKMS) Status(context.Context, *kms.StatusRequest) (*kms.StatusResponse, error) {
	return &kms.StatusResponse{Version: "v2", Healthz: "ok", KeyId: "key-1"}, nil
}

func (reversingKMS) Encrypt(_ context.Context, request *kms.EncryptRequest) (*kms.EncryptResponse, error) {
	return &kms.EncryptResponse{Ciphertext: reversed(request.GetPlaintext()), KeyId: "key-1"}, nil
}

func (reversingKMS) Decrypt(_ context.Context, request *kms.DecryptRequest) (*kms.DecryptResponse, error) {
	return &kms.DecryptResponse{Plaintext: reversed(request.GetCiphertext())}, nil
}
