package kube

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

var secretsPath = regexp.MustCompile(`^/api/v1/(watch/)?(namespaces/[^/]+/)?secrets(/|$)`)

// hidingSecrets replaces the values of Secrets with digests, which is enough to compare a Secret with its dry run.
// Their key is new for each handler and never leaves it, so nobody can guess at them offline.
func hidingSecrets(next http.Handler) http.Handler {
	key := []byte(rand.Text())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		match := secretsPath.FindStringSubmatch(r.URL.Path)
		if match == nil {
			next.ServeHTTP(w, r)
			return
		}
		// A watch never ends, and a JSON patch can copy a value to where it is not looked for.
		isWatch := match[1] != "" || r.URL.Query().Has("watch")
		if isWatch || (r.Method == http.MethodPatch && r.Header.Get("Content-Type") != string(types.ApplyYAMLPatchType)) {
			http.Error(w, "this connection gets no Secret's value", http.StatusMethodNotAllowed)
			return
		}
		r.Header.Set("Accept", "application/json")
		answer := &heldResponse{header: http.Header{}, status: http.StatusOK}
		next.ServeHTTP(answer, r)
		var object map[string]any
		if err := json.Unmarshal(answer.body.Bytes(), &object); err != nil {
			http.Error(w, "the API gave no answer that can be passed on", max(answer.status, http.StatusBadRequest))
			return
		}
		hideValues(object, key)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(answer.status)
		_ = json.NewEncoder(w).Encode(object) // The reader has gone.
	})
}

// hideValues takes a Secret, or a list of them.
func hideValues(object map[string]any, key []byte) {
	items, _ := object["items"].([]any)
	for _, item := range items {
		secret, _ := item.(map[string]any)
		hideValues(secret, key)
	}
	data, _ := object["data"].(map[string]any)
	for name, value := range data {
		mac := hmac.New(sha256.New, key)
		fmt.Fprint(mac, value)
		data[name] = mac.Sum(nil)
	}
	metadata, _ := object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	// kubectl and kapp keep a copy of the whole Secret there.
	delete(annotations, core.LastAppliedConfigAnnotation)
	delete(annotations, "kapp.k14s.io/original")
}

// heldResponse is an http.ResponseWriter that passes nothing on.
type heldResponse struct {
	header http.Header
	status int
	body   bytes.Buffer
}

func (h *heldResponse) Header() http.Header            { return h.header }
func (h *heldResponse) WriteHeader(status int)         { h.status = status }
func (h *heldResponse) Write(data []byte) (int, error) { return h.body.Write(data) }
